// The operators of a timetable, with the blocks that each is given and returns.
#pragma once

#include "core/analysis/plan/timetable.h"
#include "core/torch/tensor_layouts.h"

namespace vramscope::plan {

/// For a place in a list.
inline constexpr std::size_t kNone = SIZE_MAX;

struct Use {
    std::size_t block = kNone; // None for memory that is not the allocator's, such as NumPy's.
    const TensorLayout* layout = nullptr;
    std::uint8_t position = 0;
    bool needsGradient = false;
};

struct Operation {
    std::string_view name; // Without "aten::".
    SliceId slice;
    std::size_t parent = kNone;
    std::size_t forward = kNone; // In backward: the operation whose gradient it works on.
    Span span;
    std::vector<Use> inputs, results;
    bool isInBackward = false, isInModule = false;
    bool isOpaque = false; // It is not PyTorch's own, so its kernels may read what no operator shows.
};

struct BlockFlow {
    std::size_t maker = kNone;            // The innermost operation.
    const TensorLayout* layout = nullptr; // The first that it was seen with.
    Moment lastUse = kNoMoment;
    std::size_t lastForwardUser = kNone;
    bool needsGradient = false;
};

struct DataFlow {
    std::vector<Operation> operations; // A parent before its children.
    std::vector<std::size_t> byEnd;    // Those with tensors, a parent after its children.
    std::vector<BlockFlow> blocks;     // As in the timetable.
    std::map<StringId, std::optional<TensorLayout>> layouts;
};

/// Null if the recording has none. It also tells the timetable when each block is last used in forward, which
/// blocks are parameters, and which of them each module reads.
std::unique_ptr<DataFlow> dataFlowOf(const Recording& recording, const SpaceMemory& memory, Timetable& table);

} // namespace vramscope::plan
