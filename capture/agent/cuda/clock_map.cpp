#include "capture/agent/cuda/clock_map.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vramscope::agent {
namespace {

constexpr std::int64_t kTolerance = 1000;
constexpr std::size_t kMostLines = 1200; // Two minutes of heartbeats.

double rateBetween(std::int64_t theirs, std::int64_t ours, const ClockMap::Reading& later) {
    return static_cast<double>(later.ours - ours) / static_cast<double>(later.theirs - theirs);
}

} // namespace

ClockMap::ClockMap(const Reading& first, const Reading& second) : last_(second) {
    const std::int64_t drift = (second.ours - first.ours) - (second.theirs - first.theirs);
    const bool ticksAlike = std::abs(drift) <= kTolerance + first.uncertainty + second.uncertainty;
    lines_ = {
        {second.theirs, second.ours,
         ticksAlike || second.theirs <= first.theirs ? 1 : rateBetween(first.theirs, first.ours, second)}};
}

void ClockMap::add(const Reading& reading) {
    const Reading last = std::exchange(last_, reading);
    const bool hadJumped = std::exchange(hasJustJumped_, false);
    // A line is kept while it fits, so that durations on a clock that ticks like ours stay exact.
    if (std::abs((*this)(reading.theirs) - reading.ours) <= kTolerance + reading.uncertainty) return;
    const double before = lines_.back().rate;
    if (reading.theirs <= last.theirs) { // The wall clock was set back.
        lines_ = {{reading.theirs, reading.ours, before}};
        return;
    }
    const std::int64_t joint = (*this)(last.theirs);
    const double rate = rateBetween(last.theirs, joint, reading);
    // A sudden change is a clock that was set forward, unless the next reading shows it too.
    constexpr double kMoreThanDrift = 0.2;
    hasJustJumped_ = std::abs(rate / before - 1) > kMoreThanDrift && !hadJumped;
    if (hasJustJumped_) {
        const auto elapsed = std::llround(static_cast<double>(reading.ours - joint) / before);
        lines_.push_back({std::max<std::int64_t>(last.theirs, reading.theirs - elapsed), 0, before});
        lines_.back().ours =
            reading.ours - std::llround(static_cast<double>(reading.theirs - lines_.back().theirs) * before);
    } else if (rate > 0) {
        lines_.push_back({last.theirs, joint, rate});
    }
    if (lines_.size() > kMostLines) lines_.pop_front();
}

std::int64_t ClockMap::operator()(std::int64_t theirs) const {
    const auto next = std::ranges::upper_bound(lines_, theirs, {}, &Line::theirs);
    const Line& line = next == lines_.begin() ? *next : next[-1];
    return line.ours + std::llround(static_cast<double>(theirs - line.theirs) * line.rate);
}

} // namespace vramscope::agent
