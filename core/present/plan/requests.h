// Reads what a user asks of a plan.
#pragma once

#include "core/analysis/plan/planner.h"

namespace vramscope {

/// "2,6:48", "6:max" or "6".
struct SizeRequest {
    std::vector<std::int64_t> recorded;
    std::int64_t wanted = 0; // 0 for no change.
    bool wantsLargest = false;
};

/// Throws Error.
SizeRequest parseSizeRequest(std::string_view text);

/// One value stands for all files. One file with several values has steps of those sizes. Throws Error.
std::vector<plan::Run> runsOf(std::span<const RecordingPtr> recordings, const SizeRequest& batch,
                              const SizeRequest& sequence);

} // namespace vramscope
