#include "capture/agent/runtime/thread_clock.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "capture/protocol/records.h"

namespace vramscope::agent {
namespace {

constexpr std::int64_t kHorizon = 400'000;
constexpr std::int64_t kMeasuringTime = 10'000'000;
constexpr std::uint64_t kLongestReading = 2000; // In ticks. A longer one was interrupted.

std::atomic<bool> ticksAreSteady = false;

} // namespace

void ThreadClock::checkSystem() {
    const int file =
        open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    std::array<char, 32> name{};
    const ssize_t length = read(file, name.data(), name.size()) - 1; // Without the line's end.
    ticksAreSteady = length > 0 && processor::ticksFollow({name.data(), static_cast<std::size_t>(length)});
    close(file);
}

std::int64_t ThreadClock::askSystem() {
    const std::uint64_t before = processor::ticks();
    const std::int64_t time = protocol::now();
    if (!ticksAreSteady.load(std::memory_order_relaxed)) return time;
    const std::uint64_t length = processor::ticks() - before;
    if (length > kLongestReading) return time;
    last_ = {before + length / 2, time};
    if (time - earlier_.time < kMeasuringTime) return time;

    const Reading earlier = std::exchange(earlier_, last_);
    const double each =
        static_cast<double>(time - earlier.time) / static_cast<double>(last_.ticks - earlier.ticks);
    const double rate = std::min(each, 100.0) * 0x1p32;
    // Two measurements of the rate differ after the machine has slept or moved.
    const bool agrees = std::abs(rate - static_cast<double>(rate_)) < rate / 1000;
    rate_ = static_cast<std::uint64_t>(rate);
    horizon_ = agrees ? static_cast<std::uint64_t>(kHorizon / each) : 0;
    return time;
}

} // namespace vramscope::agent
