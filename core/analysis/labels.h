// What to call things on screen and in reports.
#pragma once

#include "core/analysis/selection.h"
#include "core/store/recording.h"

namespace vramscope {

/// Its path, or its class if it is a root or has no known path.
std::string moduleLabel(const Recording& recording, ModuleId module);
std::string sliceLabel(const Recording& recording, SliceId slice);
std::string barLabel(const Recording& recording, Label label, bool isKernel);
std::string trackLabel(const Recording& recording, TrackId track);
const char* phaseLabel(PhaseKind kind);
const char* categoryLabel(MemoryCategory category);
std::string streamLabel(std::uint64_t handle);
/// "private pool (0, 1)"
std::string poolLabel(const Recording& recording, std::uint16_t pool);
/// "model.py:120", or nothing for a frame with no file.
std::string frameLocation(const Recording& recording, const StackNode& frame);
/// "412 ms", or in a recording without times "412 events".
std::string spanLabel(const Recording& recording, Duration span);
/// "14.733935 s", or in a recording without times "#412".
std::string momentLabel(const Recording& recording, Timestamp time);
/// "alive for 412 ms", "still alive" or "lifetime unknown".
std::string lifetimeLabel(const Recording& recording, const MemoryEventRef& block);

/// GPU streams first, so that a small window still shows them. Then the main thread and the others, each with
/// its ranges, modules, operators, runtime calls and Python calls.
std::vector<TrackId> tracksInDisplayOrder(const Recording& recording);

} // namespace vramscope
