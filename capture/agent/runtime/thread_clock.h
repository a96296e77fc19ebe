#pragma once

#include <cstdint>

#include "capture/processor/processor.h"

namespace vramscope::agent {

/// protocol::now() for one thread, at a third of the cost. It asks the system every 400 µs, and in between
/// counts the processor's ticks, but only where the system's own clock does.
class ThreadClock {
public:
    std::int64_t now() {
        const std::uint64_t ticks = processor::ticks() - last_.ticks;
        return ticks < horizon_ ? last_.time + static_cast<std::int64_t>(ticks * rate_ >> 32) : askSystem();
    }

    /// Until this has been called, no thread's clock counts ticks.
    static void checkSystem();

private:
    struct Reading {
        std::uint64_t ticks = 0;
        std::int64_t time = 0;
    };

    std::int64_t askSystem();

    Reading last_, earlier_;
    std::uint64_t rate_ = 0;    // Nanoseconds in 2^32 ticks.
    std::uint64_t horizon_ = 0; // In ticks. 0 until two measurements of the rate agree.
};

} // namespace vramscope::agent
