// Predicts a job's memory after a change, from recordings of the unchanged job.
#pragma once

#include "core/analysis/allocator/what_if.h"
#include "core/analysis/plan/failed_step.h"
#include "core/analysis/plan/resizer.h"
#include "core/analysis/plan/unread.h"

namespace vramscope::plan {

std::optional<Lack> lackOfPlan(const Recording& recording, std::optional<MemorySpace> space);

/// Any thread may use it. The recordings must outlive it.
class Planner {
public:
    /// What the caller has worked out already, about its one run.
    struct Known {
        const WhatIf* whatIf;
        std::optional<bool> hasLeak;
    };

    /// Only for runs for which lackOfPlan() gives nothing. Throws Refusal.
    Planner(std::span<const Run> runs, MemorySpace space, std::optional<Known> known = {});

    Planner(const Planner&) = delete;
    Planner& operator=(const Planner&) = delete;

    /// Throws Refusal, or Error for a setting that needs the device's size.
    Outcome predict(const Changes& changes) const;

    /// That of the run which the predictions start from: the largest that did not fail.
    const Recording& recording() const { return *base_.recording; }
    const SpaceMemory& memory() const { return recording().memory.at(space_); }
    MemorySpace space() const { return space_; }
    const Resizer& resizer() const { return *resizer_; }
    bool hasFailed() const { return hasFailed_; }
    bool hasFlow() const { return flow_ != nullptr; }
    std::optional<OptimizerKind> optimizer() const { return optimizer_; }
    AllocatorSettings settings() const {
        return whatIf_ != nullptr ? whatIf_->recordedSettings() : AllocatorSettings();
    }
    const std::vector<Unread>& unread() const { return unread_; }
    /// The paths of the layers. The first keep the most for backward, and equal ones are in their order.
    std::vector<std::string> layers() const;

private:
    void complete(Timetable& table, Outcome& outcome) const;
    void edit(Timetable& table, Outcome& outcome) const;
    void addRecordedCurve(const Timetable& table, Outcome& outcome) const;
    std::optional<double> shareOfStep(const Timetable& table, std::span<const std::size_t> calls) const;

    MemorySpace space_;
    Run base_;
    bool hasFailed_ = false, hasLeak_ = false, isSharded_ = false;
    std::unique_ptr<WhatIf> ownWhatIf_;
    const WhatIf* whatIf_ = nullptr; // Of the run that knows the limit best. Null on the host.
    std::optional<HistoryFlaw> flaw_;
    Timetable table_;
    std::unique_ptr<DataFlow> flow_;
    std::unique_ptr<Resizer> resizer_;
    FailedStepFacts failedStep_;
    std::optional<OptimizerKind> optimizer_;
    std::optional<Duration> stepPace_;
    std::vector<Unread> unread_;
};

} // namespace vramscope::plan
