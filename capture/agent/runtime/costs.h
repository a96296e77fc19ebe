// The agent's measure of what it costs the job. What takes long enough is timed. Hooks are too short for
// that, so their calls are counted, and priced by how fast this processor runs a piece of them.
#pragma once

#include <atomic>

#include "capture/agent/runtime/sampler.h"
#include "capture/protocol/records.h"

namespace vramscope::agent::costs {

// In nanoseconds.
inline std::atomic<std::int64_t> pauses = 0, switches = 0;
// Counts.
inline std::atomic<std::int64_t> steps = 0, lentCallbacks = 0, cudaCalls = 0;

/// Adds its own lifetime to a sum.
class Timed {
public:
    explicit Timed(std::atomic<std::int64_t>& sum) : sum_(sum) {}
    ~Timed() { sum_ += protocol::now() - start_; }
    Timed(const Timed&) = delete;
    Timed& operator=(const Timed&) = delete;

private:
    std::atomic<std::int64_t>& sum_;
    std::int64_t start_ = protocol::now();
};

class Gauge {
public:
    /// Takes about a millisecond.
    Gauge();
    /// `isSampling` tells of the time since the last reading.
    Sampler::Meter read(bool isSampling);

private:
    double slowness_; // How many times as long as the reference this processor takes.
    std::int64_t hookCalls_, eventsOfSamples_ = 0;
};

} // namespace vramscope::agent::costs
