// One use of the GIL by the agent, paced so that the job never waits long for it.
#pragma once

#include <cstdint>

namespace vramscope::agent {

/// A shared turn gives the GIL back every few milliseconds, for as long as it takes. A brief one keeps the
/// GIL, and does what fits into a budget. Both count this thread's CPU time, so a busy machine changes no
/// result.
class Turn {
public:
    Turn(bool isBrief, bool (*isInterrupted)());

    bool isBrief() const { return isBrief_; }
    /// Needs no GIL.
    bool isInterrupted() const { return isInterrupted_(); }
    /// To be called between two pieces of work, with no reference held to a tensor or a module, since that
    /// would keep its memory from the job. False if the work should end here.
    bool goOn();
    /// For a brief turn: a new budget, which starts now.
    void allow(std::int64_t nanoseconds);
    /// Lets the job run for a moment, even in a brief turn.
    void yield();
    /// While this stays the same, no Python object has been freed by the job.
    std::uint64_t yields() const { return yields_; }

private:
    bool isBrief_;
    bool (*isInterrupted_)();
    std::int64_t end_;
    bool isSpent_ = false;
    std::uint64_t calls_ = 0, yields_ = 0;
};

} // namespace vramscope::agent
