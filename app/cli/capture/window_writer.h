#pragma once

#include "app/cli/capture/destination.h"
#include "app/cli/capture/request.h"
#include "core/base/worker_pool.h"

namespace vramscope::cli {

/// Builds and writes windows on threads of its own.
class WindowWriter {
public:
    WindowWriter(Destination& destination, const CaptureRequest& request);

    void add(StepWindow window);
    /// Waits until all windows are written. Returns false if one could not be.
    bool finish();
    bool hasTakenAny() const { return !timesWritten_.empty(); }

private:
    void write(StepWindow& window, int number);

    Destination& destination_;
    const CaptureRequest& request_;
    std::map<std::pair<std::string, std::int64_t>, int> timesWritten_; // By folder and rank.
    std::atomic<std::size_t> waitingBytes_ = 0;
    std::atomic<bool> anyFailed_ = false;
    WorkerPool queue_;
};

} // namespace vramscope::cli
