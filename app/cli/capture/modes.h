// The two ways to record. Each gives false if the files do not hold what was asked for.
#pragma once

#include "app/cli/capture/destination.h"
#include "app/cli/capture/request.h"
#include "capture/host/remote/remote.h"
#include "capture/host/session/launch.h"

namespace vramscope::cli {

/// One recording for each process.
bool attachWhole(const std::vector<ProcessInfo>& processes, bool areRanks, const CaptureRequest& request,
                 Destination& destination);
bool attachWhole(const Remote& remote, pid_t pid, const CaptureRequest& request, Destination& destination);
bool followWhole(Launch& launch, const CaptureRequest& request, Destination& destination);
/// Throws Error if the recordings could not be written.
void requireWholeOutput(const Destination& destination);

/// Windows, and flight recorders. `launch` is null for an attach.
bool recordWindows(Launch* launch, const std::vector<ProcessInfo>& processes, const CaptureRequest& request,
                   Destination& destination);

/// Warns once if a chosen rank does not exist. It is for jobs whose number of ranks is only known once a rank
/// has called.
class RankCheck {
public:
    void look(const Launch& launch, const RankChoice& ranks);

private:
    bool isDone_ = false;
};

} // namespace vramscope::cli
