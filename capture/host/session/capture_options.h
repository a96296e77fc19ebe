#pragma once

#include "capture/host/session/agent_link.h"
#include "core/base/time.h"

namespace vramscope {

struct CaptureOptions {
    std::string outputPath;
    CaptureLevel level = CaptureLevel::Operators;
    std::optional<Duration> duration;
    std::optional<std::size_t> steps;
    double budget = 0;          // The slowdown to keep under, in per cent. 0 records everything.
    bool stepsAreGiven = false; // A budget counts calls of vramscope.step(), and not optimizers.
    bool isStream = false;      // Someone is reading the file, so it is written often and never replaced.
    bool finalizesCupti = false;
    bool takesCensuses = true;
    bool watchesForLeaks = true; // And takes a census when it suspects one.
    bool takesLastCensus = true; // At the detach.
    /// A file at the path that has changed since then is another recorder's.
    OutputFile::Time requested = std::chrono::system_clock::now();
};

} // namespace vramscope
