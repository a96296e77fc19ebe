// Activation checkpointing, as torch.utils.checkpoint does it with use_reentrant=False. What a module's
// forward saved is freed there, and made again when its backward begins. Its inputs stay until that ends.
#pragma once

#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

/// What autograd keeps of one call.
struct KeptWork {
    std::size_t call = 0;
    std::vector<std::size_t> blocks; // Without its output.
    std::int64_t bytes = 0;
    std::optional<Span> backward; // None if it keeps nothing.
    Moment lastRelease = 0;       // Of its blocks.
};

/// The table must be tidy, and the calls in order and apart.
std::vector<KeptWork> keptBy(const Timetable& table, std::span<const std::size_t> calls);

void checkpoint(Timetable& table, std::span<const KeptWork> work);

} // namespace vramscope::plan
