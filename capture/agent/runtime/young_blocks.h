// Between a budget's samples, the blocks that the host has not been told of. Most are freed within their
// step, and only ever count in a total. The rest are listed before each sample, census and OOM, so that the
// host knows every block at those moments, without a walk of the job's heap.
#pragma once

#include <atomic>

#include "capture/agent/runtime/change_queue.h"
#include "capture/protocol/records.h"

namespace vramscope::agent {

enum class MemoryMode : std::uint8_t { Off, Events, Totals };
/// What the allocators' hooks do with a change.
extern constinit std::atomic<MemoryMode> memoryMode; // NOLINT(*-dynamic-static-initializers)

namespace young_blocks {

/// A hook on the CPU tries this first, in any mode.
extern constinit ChangeQueue cpuQueue; // NOLINT(*-dynamic-static-initializers)
/// For hooks in the mode Totals, and for those on the CPU while its queue is not empty. It returns false for
/// a change that must be sent as an event, and never throws.
bool take(const protocol::Memory& change);
/// Empties the CPU's queue. Returns whether it is filling fast, and wants that every few milliseconds.
bool catchUp();

/// Going back to events lists the blocks.
void setMode(MemoryMode mode);
void sendTotals();
void list();
/// Whether a GPU has far more allocated than at any earlier call that returned true.
bool hasGrown();

/// While it lives, every change is an event, as a baseline needs.
class Suspension {
public:
    Suspension();
    ~Suspension();
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
};

struct Counts {
    std::int64_t queued = 0, taken = 0; // Changes that came through the queue, and that did not.
    std::int64_t listed = 0;
};
Counts counts();
/// In nanoseconds, on a table of its own.
double timeOneChange();

/// For a forked child, where any lock may be held.
void abandon();

} // namespace young_blocks
} // namespace vramscope::agent
