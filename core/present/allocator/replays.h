// What replays of the allocator show, in words.
#pragma once

#include "core/analysis/allocator/advice.h"
#include "core/present/tables/table.h"

namespace vramscope {

/// Whether the OOMs would have happened, and how reserved memory compares. One or two sentences.
std::string outcomeOf(const Recording& recording, const Prediction& prediction);
/// What was assumed.
std::vector<std::string> notesOf(const Recording& recording, const Prediction& prediction);
/// Which setting to use and what it would bring, or that none helps.
std::string conclusionOf(const Recording& recording, const Advice& advice);
/// The first must be under the job's own settings.
Table trialsTable(const std::vector<Prediction>& trials);

} // namespace vramscope
