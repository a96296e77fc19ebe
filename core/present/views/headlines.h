// The few facts that lead the window and every report.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct Headline {
    std::string label, value, explanation;
    bool isAlarming = false;
    bool isRoutine = false; // It tells how the job gets on, and so has a place even where room is short.
};

/// With `recentOnly`, averages cover the latest steps, which keeps them quick and current in a live capture.
std::vector<Headline> headlinesOf(const Recording& recording, std::optional<MemorySpace> space,
                                  bool recentOnly = false);

/// "41233 python train.py"
std::string titleOf(const Recording& recording);

} // namespace vramscope
