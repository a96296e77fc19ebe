// What the names of operators, ranges, runtime calls and kernels mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace vramscope {

/// Autograd wraps each node in an operator of this name, which also accumulates the node's outputs.
inline constexpr std::string_view kNodeWrapper = "autograd::engine::evaluate_function";

/// How PyTorch's own ranges are named.
inline constexpr std::string_view kOptimizerStepPrefix = "Optimizer.step#";
inline constexpr std::string_view kProfilerStepPrefix = "ProfilerStep#";

/// As in "MulBackward0". For a trace, which does not mark them.
bool isBackwardNodeName(std::string_view name);
/// The one backward node that has no forward operator of its own. It takes that of the node before it.
inline bool isAccumulateGrad(std::string_view nodeName) {
    return nodeName.ends_with("AccumulateGrad");
}

/// Why the CPU waits in a call, rather than launching work.
enum class WaitKind : std::uint8_t { Data, Synchronisation, Allocation, Collective, Count };
/// Count for a call that does not wait.
WaitKind waitKindOf(std::string_view call);

/// A collective or point-to-point kernel.
bool isCommunication(std::string_view kernel);
/// A matrix product, a convolution or attention.
bool looksLikeArithmetic(std::string_view kernel);

} // namespace vramscope
