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
    constexpr auto kMarks = std::to_array<std::string_view>(
        {// NCCL and its like
         "nccl", "rccl", "mscclpp", "hccl", "hcom_", "deep_ep::",
         // vLLM, SGLang, FlashInfer and TensorRT-LLM
         "cross_device_reduce", "quickreduce", "allreduce", "allgather", "reducescatter", "alltoall",
         "moe_a2a", "moea2a",
         // PyTorch's symmetric memory
         "symmetric_memory::", "_all_reduce", "_all_gather", "_reduce_scatter", "all_to_all", "multimem_",
         // NVSHMEM, and PyTorch's kernels on it
         "nvshmem", "barrier_on_stream_kernel", "sync_on_stream_kernel", "exchangesplitandoffset",
         // Transformer Engine
         "userbuffers"});
    // Only the function's own name counts, and not its template's arguments or its parameters.
    constexpr std::string_view kAnonymous = "(anonymous namespace)";
    std::size_t end = kernel.find_first_of("<(");
    while (end != std::string_view::npos && kernel.substr(end).starts_with(kAnonymous))
        end = kernel.find_first_of("<(", end + kAnonymous.size());
    const std::string name = lowerCase(kernel.substr(0, end));
    // Inductor names its kernels after the operators near them, collectives included.
    return !name.starts_with("triton_") &&
           std::ranges::any_of(kMarks, [&name](std::string_view mark) { return contains(name, mark); });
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
