#pragma once

#include <chrono>

#include "app/cli/top/screen.h"
#include "capture/host/process/job_tree.h"

namespace vramscope::cli::top {

/// The first screen: the machine's GPUs and jobs, with one of those chosen.
class JobList {
public:
    void update(MachineState state);
    void move(int rows);
    /// 0 if there is no job.
    pid_t chosen() const { return chosen_; }
    /// `message` goes above the keys.
    Lines lines(Size size, const std::string& message) const;

private:
    std::size_t chosenRow() const;
    Lines gpuLines(Size size) const;
    std::string rowOf(const MachineState::Job& job, std::size_t columns) const;

    MachineState state_;
    std::optional<std::chrono::steady_clock::time_point> readAt_;
    std::map<pid_t, double> cpuPercent_;
    pid_t chosen_ = 0;
};

} // namespace vramscope::cli::top
