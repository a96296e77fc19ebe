// The files that a capture leaves.
#pragma once

#include "app/cli/capture/destination.h"
#include "app/cli/capture/request.h"

namespace vramscope::cli {

/// Makes it if need be. Throws Error if it cannot be written to.
void requireFolder(const std::string& folder);

/// ": 412 ms, 2 steps, 1,350 events"
std::string remarkOn(const Recording& recording);

/// For a recording at `path`. A failure is said, and gives false.
bool writeExtras(const Recording& recording, std::string path, const std::set<Extra>& extras,
                 Destination& destination);

/// Builds and writes windows on threads of its own.
class WindowWriter {
public:
    WindowWriter(Destination& destination, std::set<Extra> extras);

    void add(Window window);
    /// Waits for them. False if one is missing.
    bool finish();
    bool hasTakenAny() const { return !timesWritten_.empty(); }

private:
    void write(Window& window, int number);

    Destination& destination_;
    std::set<Extra> extras_;
    std::map<std::tuple<std::int64_t, std::int64_t, bool>, int> timesWritten_;
    std::atomic<std::size_t> waitingBytes_ = 0;
    std::atomic<bool> anyFailed_ = false;
    WorkQueue queue_;
};

} // namespace vramscope::cli
