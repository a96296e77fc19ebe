#include "core/torch/names.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/text.h"

namespace vramscope {

bool isBackwardNodeName(std::string_view name) {
    return withoutNumber(name).ends_with("Backward") || name.starts_with("torch::autograd::");
}

std::string withoutTorchPrefixes(std::string label) {
    static const std::string kWrapperPrefix = std::string(kNodeWrapper) + ": ";
    for (const std::string_view prefix : {std::string_view(kWrapperPrefix), std::string_view("aten::")}) {
        for (std::size_t at = 0; (at = label.find(prefix, at)) != std::string::npos;)
            label.erase(at, prefix.size());
    }
    return label;
}

std::optional<int> compilationsBefore(std::string_view call) {
    const std::size_t slash = call.rfind('/');
    int count = 0;
    if (!call.starts_with("Torch-Compiled Region: ") || slash == std::string_view::npos ||
        std::from_chars(call.data() + slash + 1, call.end(), count).ec != std::errc())
        return std::nullopt;
    return count;
}

WaitKind waitKindOf(std::string_view call) {
    if (call.starts_with("enumerate(DataLoader)")) return WaitKind::Data;
    if (call.starts_with("gloo:") || call.starts_with("mpi:")) return WaitKind::Collective;
    if (call == "aten::item" || call == "aten::_local_scalar_dense" || call == "aten::nonzero")
        return WaitKind::Synchronisation;
    if (!call.starts_with("cu") && !call.starts_with("hip")) return WaitKind::Count;
    if (call.ends_with("Synchronize") || call.ends_with("Memcpy") || call == "hipMemcpyWithStream")
        return WaitKind::Synchronisation;
    return call.ends_with("Malloc") || call.ends_with("Free") || call.ends_with("HostAlloc")
               ? WaitKind::Allocation
               : WaitKind::Count;
}

bool isCommunication(std::string_view kernel) {
    constexpr std::array<std::string_view, 6> kMarks{
        "nccl", "rccl", "mscclpp", "cross_device_reduce", "_all_reduce_kernel", "deep_ep::"};
    const std::string name = lowerCase(kernel.substr(0, kernel.find_first_of("<(")));
    return std::any_of(kMarks.begin(), kMarks.end(),
                       [&name](std::string_view mark) { return contains(name, mark); });
}

bool isPageableCopy(std::string_view copy) {
    return contains(copy, "Pageable") && contains(copy, "Device");
}

bool looksLikeArithmetic(std::string_view kernel) {
    constexpr std::array kMarks{"gemm",       "nvjet",  "cijk_",    "xmma",      "flash_fwd",
                                "flash_bwd",  "fmha",   "attn",     "attention", "matmul",
                                "triton_tem", "scudnn", "convolve", "wgrad",     "dgrad"};
    const std::string name = lowerCase(kernel);
    // These kernels only seem to be arithmetic: they are named after their neighbours, or after their
    // library.
    const bool isMisnamed = name.starts_with("triton_p") || name.starts_with("triton_red") ||
                            (contains(name, "fbgemm") && !contains(name, "cutlass"));
    return !isMisnamed && std::any_of(kMarks.begin(), kMarks.end(),
                                      [&name](const char* mark) { return contains(name, mark); });
}

} // namespace vramscope
