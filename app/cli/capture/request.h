// What `attach` and `record` were asked for.
#pragma once

#include <set>

#include "capture/host/process/ranks.h"
#include "capture/host/schedule/window_recorder.h"
#include "capture/host/session/session.h"

namespace CLI {
class App;
class Option;
} // namespace CLI

namespace vramscope::cli {

/// What can be written beside a recording.
enum class Extra { Trace, Snapshot, Html, Kernels };

struct CaptureRequest {
    CaptureOptions capture;
    WindowOptions windows;
    RankChoice ranks;
    std::optional<std::int64_t> worldSize;
    std::string triggerFile;
    int triggerSignal = 0;
    std::set<Extra> extras;
    bool printsJson = false;

    bool hasWindows() const { return windows.plan.hasWindows; }
};

void addDuration(CLI::App& command, CaptureOptions& options);
void addLevel(CLI::App& command, CaptureOptions& options);
CLI::Option* addBudget(CLI::App& command, CaptureOptions& options);
void addNoCensus(CLI::App& command, CaptureOptions& options);

/// Returns the option for the output. The request is complete once the command line has been parsed.
CLI::Option* addCaptureOptions(CLI::App& command, CaptureRequest& request);

} // namespace vramscope::cli
