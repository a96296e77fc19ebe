// Runs a recorded forward pass under torch.autocast with bfloat16, on paper.
//
// An operator on one of autocast's lists gets copies of the inputs that are in the other precision, and those
// copies are what autograd saves. Any other operator follows its inputs. In backward, a gradient has the
// precision of the tensor that it belongs to.
#pragma once

#include "core/analysis/plan/data_flow.h"

namespace vramscope::plan {

/// The recorded blocks must still be in their places, and `recorded` has their first sizes. Returns whether
/// any operator would run in lower precision. Throws Refusal for a compiled model.
bool autocast(Timetable& table, const DataFlow& flow, std::span<const Block> recorded);

} // namespace vramscope::plan
