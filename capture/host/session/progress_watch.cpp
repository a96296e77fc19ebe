#include "capture/host/session/progress_watch.h"

#include "core/base/median.h"

namespace vramscope {

void ProgressWatch::observe(const protocol::Record& record) {
    using protocol::Kind;
    constexpr std::size_t kLatestSteps = 16, kMostTrainers = 64, kMostHelpersLaunches = 10'000;
    if (const auto call = record.as<protocol::CallBegin>()) {
        const bool steps = call->scope == protocol::Scope::Range && call->owner != 0;
        if (steps && trainers_.size() > kMostTrainers) trainers_.clear();
        if (steps || call->scope == protocol::Scope::BackwardNode) trainers_.insert(record.thread);
        knowsTrainer_ |= steps;
    } else if (const auto edge = record.as<protocol::StepEdge>()) {
        isPaused_ = edge->sources == protocol::Sources::None;
        if (edge->side != protocol::StepEdge::End) return;
        if (edge->isProvisional == 0) stepEnds_.push_back(record.time);
        if (stepEnds_.size() > kLatestSteps) stepEnds_.pop_front();
        return noteProgress(record.time);
    } else if (const auto sampling = record.as<protocol::Sampling>()) {
        isPaused_ = sampling->isOn == 0;
        return;
    } else if (const auto work = record.as<protocol::GpuWork>();
               work || record.kind == Kind::Gap || record.kind == Kind::YoungTotals) {
        // Totals may be a helper thread's. But once a step is overdue, a sample begins, which tells them
        // apart.
        if (work && helpersLaunches_.contains(work->correlation)) return;
        return noteProgress(record.time);
    } else if (const auto memory = record.as<protocol::Memory>();
               !memory || memory->action != protocol::Memory::Alloc) {
        if (record.kind != Kind::Launch) return;
    }
    if (!knowsTrainer_ || trainers_.contains(record.thread)) return noteProgress(record.time);
    if (const auto launch = record.as<protocol::Launch>()) helpersLaunches_.insert(launch->correlation);
    if (helpersLaunches_.size() > kMostHelpersLaunches) helpersLaunches_.erase(helpersLaunches_.begin());
}

void ProgressWatch::noteTrainer(std::uint32_t thread) {
    trainers_.insert(thread);
    knowsTrainer_ = true;
}

std::int64_t ProgressWatch::stepIsLateFrom() const {
    constexpr std::size_t kFewestSteps = 5;
    constexpr Duration kNoise = 20 * kMillisecond;
    return stepEnds_.size() >= kFewestSteps ? stepEnds_.back() + usualStep() * 3 / 2 + kNoise : kNever;
}

Duration ProgressWatch::usualStep() const {
    std::vector<Duration> times;
    for (std::size_t i = 1; i < stepEnds_.size(); ++i) times.push_back(stepEnds_[i] - stepEnds_[i - 1]);
    return times.empty() ? kUnknown : upperMedian(std::move(times));
}

} // namespace vramscope
