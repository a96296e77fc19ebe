#include "capture/agent/python/turn.h"

#include <unistd.h>

#include <ctime>

#include "capture/agent/python/api.h"
#include "capture/protocol/records.h"

namespace vramscope::agent {
namespace {

constexpr std::int64_t kSlice = 2'000'000;
constexpr useconds_t kRestMicroseconds = 2000;
constexpr std::uint64_t kCallsPerLook = 32; // Asking for CPU time is a system call.

std::int64_t cpuTime() {
    return protocol::now(CLOCK_THREAD_CPUTIME_ID);
}

} // namespace

Turn::Turn(bool isBrief, bool (*isInterrupted)())
    : isBrief_(isBrief), isInterrupted_(isInterrupted), end_(isBrief ? INT64_MAX : cpuTime() + kSlice) {}

void Turn::allow(std::int64_t nanoseconds) {
    if (!isBrief_) return;
    end_ = cpuTime() + nanoseconds;
    isSpent_ = false;
}

bool Turn::goOn() {
    if (++calls_ % kCallsPerLook == 0 && cpuTime() > end_) {
        isSpent_ = isBrief_;
        if (!isBrief_) yield();
    }
    return !isSpent_ && !isInterrupted();
}

void Turn::yield() {
    {
        const python::WithoutGil released;
        usleep(kRestMicroseconds);
    }
    ++yields_;
    if (!isBrief_) end_ = cpuTime() + kSlice;
}

} // namespace vramscope::agent
