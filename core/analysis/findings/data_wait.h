#pragma once

#include "core/analysis/findings/time_examination.h"
#include "core/analysis/time/python_lines.h"

namespace vramscope {

/// A job with no GPU work waits for its DataLoader. With GPU work, only a wait that leaves the GPU idle
/// counts.
struct DataWait : TimeFinding {
    bool comesInStalls = false;   // Most of it is in slow steps, as when workers start again for each epoch.
    std::optional<LineTime> line; // Where loading spends most of its time.

    static std::vector<DataWait> find(const TimeExamination& exam);
};

} // namespace vramscope
