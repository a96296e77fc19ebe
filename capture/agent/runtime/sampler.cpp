#include "capture/agent/runtime/sampler.h"

#include <cmath>
#include <utility>

namespace vramscope::agent {
namespace {

constexpr std::int64_t kSecond = MinuteAccount::kSecond, kMinute = MinuteAccount::kMinute;
/// The first steps are sampled in a row, since that many show a leak's line at once.
constexpr int kFirstSteps = 8;
/// Time is judged on steps in a row, so a sample has this many where a minute can pay for them.
constexpr int kStepsInARow = 4;
/// A sample that is not of whole steps may cost this share of what a minute can spare.
constexpr std::int64_t kSliceOneIn = 3;
/// A step's own rows stay in the recorder's memory, so the shortest counts as this many events.
constexpr std::int64_t kLeastEventsOfStep = 2000;

std::int64_t scaled(std::int64_t value, double factor) {
    return std::llround(static_cast<double>(value) * factor);
}

double ratio(std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(1, whole));
}

} // namespace

void Sampler::Usual::add(std::int64_t value) {
    values_[count_++ % values_.size()] = value;
}

std::optional<std::int64_t> Sampler::Usual::of(std::size_t fewest) const {
    if (count_ < fewest) return std::nullopt;
    auto sorted = values_;
    const std::size_t count = std::min(count_, sorted.size());
    std::nth_element(sorted.begin(), sorted.begin() + count / 2, sorted.begin() + count);
    return sorted[count / 2];
}

Sampler::Sampler(double slowdown, const Meter& start)
    : account_(slowdown, start.now),
      last_(start),
      start_(start.now),
      lastListing_(start.now),
      step_{start.now, true},
      headStart_(kFirstSteps) {}

void Sampler::charge(const Meter& meter) {
    const Meter before = std::exchange(last_, meter);
    const std::int64_t time = meter.now - before.now, hooks = meter.hooks - before.hooks;
    const std::int64_t switches = meter.switches - before.switches, pauses = meter.pauses - before.pauses;
    const std::int64_t sampling = (isSampling_ ? scaled(hooks, surcharge_) : hooks) + switches;
    const std::int64_t standing = meter.standing - before.standing;
    account_.add(meter.now,
                 {time, meter.busy - before.busy, isSampling_ ? 0 : time, standing, sampling + pauses});
    const std::int64_t repaid = scaled(std::max<std::int64_t>(0, account_.spare()), ratio(time, kMinute));
    debt_ = std::max<std::int64_t>(0, debt_ + sampling - repaid);
    cost_ += standing + sampling + pauses;
    events_ += meter.events - before.events;
    if (!isSampling_) return;
    step_.sampledTime += time;
    step_.hooks += hooks;
    sampleHooks_ += hooks;
    sampleSwitches_ += switches;
}

// About 100 million in a week, of which a fifth are there from the start.
std::int64_t Sampler::eventsLeft() const {
    constexpr double kAtOnce = 20e6, kByRootOfSeconds = 70e3, kEachSecond = 50;
    const double seconds = ratio(last_.now - start_, kSecond);
    return std::llround(kAtOnce + kByRootOfSeconds * std::sqrt(seconds) + kEachSecond * seconds) - events_;
}

void Sampler::learnFrom(std::int64_t duration) {
    constexpr std::size_t kFewestToCompare = 5;
    if (step_.isWhollySampled) {
        events_ += kLeastEventsOfStep;
        ++sampleSteps_;
        stepHooks_.add(step_.hooks);
        if (const auto plain = plainTime_.of(kFewestToCompare)) extraTime_.add(duration - *plain);
    } else if (step_.sampledTime == 0) {
        return plainTime_.add(duration);
    } else {
        // A step that was long for once, as with an evaluation in it, says little about the next.
        const std::int64_t usual = std::min(duration, plainTime_.of(1).value_or(duration));
        stepHooks_.add(scaled(step_.hooks, ratio(usual, step_.sampledTime)));
        plainTime_.add(duration);
        extraTime_ = {};
    }
    // The clock sees what no count does, such as CUPTI's work. But it is noisy, so it only ever raises the
    // price.
    surcharge_ =
        std::max(1.0, ratio(extraTime_.of(kFewestToCompare).value_or(0), stepHooks_.of(1).value_or(0)));
}

bool Sampler::affordsStep(bool isUrgent) const {
    if (!isSampling_ && !isUrgent && debt_ > 0) return false;
    const std::int64_t spare = account_.spare(), price = scaled(stepHooks_.of(1).value_or(0), surcharge_);
    // Of a step that no minute can pay for, a part is better than nothing.
    const bool isTooDear = price > spare - spare / kSliceOneIn;
    if (room() <= (isTooDear ? spare / kSliceOneIn : price) || spare <= 0 || eventsLeft() <= 0) return false;
    if (isTooDear) return debt_ == 0;
    // A sample goes on for about a second's worth of the budget, and until its start has been worth it.
    return !isSampling_ || isUrgent || sampleSteps_ < kStepsInARow ||
           debt_ + price <= spare / (kMinute / kSecond) || sampleHooks_ < sampleSwitches_;
}

Sampler::Next Sampler::atStepEnd(std::int64_t now, bool memoryHasGrown) {
    // Leaks are judged at the moments when the host knows all blocks. A week has about 1,500 of these.
    constexpr std::int64_t kListingsInAge = 200;
    learnFrom(now - step_.start);
    const bool wasSampling = isSampling_;
    setSampling(affordsStep(headStart_ > 0 || memoryHasGrown));
    headStart_ = isSampling_ ? std::max(0, headStart_ - 1) : 0;
    const bool isDue =
        memoryHasGrown || now - lastListing_ > std::max(kSecond, (now - start_) / kListingsInAge);
    if (!wasSampling && !isSampling_ && !isDue) return Next::Skip;
    lastListing_ = now;
    return isSampling_ ? Next::Sample : wasSampling ? Next::Skip : Next::ListBlocks;
}

bool Sampler::isOverdue() const {
    constexpr std::int64_t kUsualSteps = 4, kLeastWait = 2 * kSecond;
    const auto usual = plainTime_.of(1);
    return last_.now - step_.start > std::max(kLeastWait, kUsualSteps * usual.value_or(0));
}

bool Sampler::inMidStep() {
    // A step that has begun may overdraw the ration by this much.
    constexpr std::int64_t kOverdraft = 2'000'000;
    const std::int64_t slice = account_.spare() / kSliceOneIn;
    if (isSampling_) {
        const bool mayBeWhole =
            step_.isWhollySampled &&
            scaled(stepHooks_.of(1).value_or(0), surcharge_) <= account_.spare() - slice && !isOverdue();
        setSampling(account_.room() > 0 && eventsLeft() > -kOverdraft && (mayBeWhole || debt_ < slice));
    } else {
        setSampling(isOverdue() && debt_ == 0 && slice > 0 && room() > slice && eventsLeft() > 0);
    }
    step_.isWhollySampled = step_.isWhollySampled && isSampling_;
    return isSampling_;
}

void Sampler::setSampling(bool on) {
    if (std::exchange(isSampling_, on) || !on) return;
    sampleHooks_ = sampleSwitches_ = sampleSteps_ = 0;
    events_ += kLeastEventsOfStep;
}

} // namespace vramscope::agent
