// What to call things on screen and in reports.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// Its path, or its class if it is a root or has no known path.
std::string moduleLabel(const Recording& recording, ModuleId module);
std::string sliceLabel(const Recording& recording, SliceId slice);
std::string trackLabel(const Recording& recording, TrackId track);
const char* phaseLabel(PhaseKind kind);

/// GPU streams first, so that a small window still shows them. Then the main thread and the others, each with
/// its ranges, modules and operators.
std::vector<TrackId> tracksInDisplayOrder(const Recording& recording);

} // namespace vramscope
