// FSDP, as fully_shard() on each layer and on the model does it with its default settings.
//
// Parameters, gradients and the optimizer's state are divided among the ranks. The model's own parameters are
// gathered for the whole pass, and a layer's for its forward and again for its backward, while those of the
// next are fetched. A layer's gradients are copied into one buffer and reduced when its backward ends.
#pragma once

#include "core/analysis/plan/checkpointing.h"

namespace vramscope::plan {

bool usesFsdp(const Recording& recording, const SpaceMemory& memory, const Timetable& table);

void shard(Timetable& table, std::span<const KeptWork> layers, std::int64_t ranks);

} // namespace vramscope::plan
