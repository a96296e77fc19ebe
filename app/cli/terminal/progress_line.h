#pragma once

#include <csignal>
#include <thread>

#include "core/base/progress.h"

namespace vramscope::cli {

/// While it exists, Ctrl-C cancels its progress, and a terminal shows that on one line if it takes a while.
class ProgressLine {
public:
    explicit ProgressLine(std::string subject);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    Progress& progress() { return progress_; }

private:
    void draw(const std::stop_token& stop) const;

    std::string subject_;
    Progress progress_;
    struct sigaction onInterrupt_ {
    }, onTerminate_{};
    std::jthread painter_;
};

} // namespace vramscope::cli
