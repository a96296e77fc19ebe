// What the names of operators, ranges, runtime calls and kernels mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vramscope {

/// Autograd wraps each node in an operator of this name, which also accumulates the node's outputs.
inline constexpr std::string_view kNodeWrapper = "autograd::engine::evaluate_function";

/// How PyTorch's own ranges are named.
inline constexpr std::string_view kOptimizerStepPrefix = "Optimizer.step#";
inline constexpr std::string_view kProfilerStepPrefix = "ProfilerStep#";

/// How a trace names the call of a module, as in "nn.Module: Linear_0".
inline constexpr std::string_view kModuleCallPrefix = "nn.Module: ";
/// How PyTorch's own threads are named, as in "pt_autograd_0".
inline constexpr std::string_view kTorchThreadPrefix = "pt_";

/// As in "MulBackward0". For a trace, which does not mark them.
bool isBackwardNodeName(std::string_view name);
/// The one backward node that has no forward operator of its own. It takes that of the node before it.
inline bool isAccumulateGrad(std::string_view nodeName) {
    return nodeName.ends_with("AccumulateGrad");
}

/// Whether an operator's numbers are kept with its shapes. These operators need them for their FLOPs, and
/// their lists never hold tensors. The values of others, such as indexes and learning rates, would make every
/// call's text differ. The agent asks this too and links nothing of core, so the function is inline.
inline bool keepsValues(std::string_view op) {
    return op.starts_with("aten::") && (op.starts_with("aten::convolution") || op == "aten::_convolution" ||
                                        op.find("_attention") != std::string_view::npos);
}
/// Whether torch.compile or torch.fx wrote the file. Inductor names its files "c" and a hash, in a folder
/// that the job may choose. The agent asks this too.
inline bool isGeneratedFile(std::string_view path) {
    constexpr std::size_t kLengthOfName = 52;
    const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
    return name.starts_with("<eval_with_key>") || name.starts_with("fx_generated_") ||
           (name.starts_with('c') && name.ends_with(".py") &&
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == kLengthOfName);
}
/// "mm" for "aten::mm", and "MmBackward0" for that node's wrapper. It is for labels that have little room.
std::string withoutTorchPrefixes(std::string label);

/// 2 for "Torch-Compiled Region: 0/2", which is the third compilation of its code. Nothing for another name.
std::optional<int> compilationsBefore(std::string_view call);

/// Why the CPU waits in a call, rather than launching work.
enum class WaitKind : std::uint8_t { Data, Synchronisation, Allocation, Collective, Count };
/// Count for a call that does not wait.
WaitKind waitKindOf(std::string_view call);

/// A collective or point-to-point kernel.
bool isCommunication(std::string_view kernel);
/// By the name that torch.profiler gives it, such as "Memcpy HtoD (Pageable -> Device)".
bool isPageableCopy(std::string_view copy);
/// A matrix product, a convolution or attention.
bool looksLikeArithmetic(std::string_view kernel);

} // namespace vramscope
