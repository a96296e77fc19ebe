// What caused what: an operator its launch, a launch its kernel, and a forward operator its backward.
#pragma once

#include "core/analysis/query/selection.h"
#include "core/store/recording.h"

namespace vramscope {

struct Arrow {
    Selection from, to;
    Timestamp leaves = 0; // Within `from`. It arrives at the start of `to`.
    bool operator==(const Arrow&) const = default;
};

/// Autograd's wrapper starts before its node is known, so the node inside it speaks for it.
Slice chargedSlice(const Recording& recording, SliceId op);

/// From its operator, through the runtime call if that was recorded.
std::vector<Arrow> arrowsTo(const Recording& recording, GpuWorkId work);

/// The backward nodes that compute the gradients of an operator, or of those that it called.
std::vector<SliceId> backwardOf(const Recording& recording, SliceId op);

} // namespace vramscope
