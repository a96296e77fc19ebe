// The gate between hooks, which stay in the job for good, and a capture, which comes and goes.
#pragma once

#include <array>
#include <exception>
#include <optional>

#include "capture/agent/runtime/thread_log.h"
#include "capture/protocol/packed_notice.h"

namespace vramscope::agent {

/// Starts sending records to the ring in `memfd`. False if it cannot be mapped.
bool openChannel(int memfd, std::size_t ringWords, bool withStacks);
/// Maps the pages that the hooks will soon need, so that they do not have to. For the thread that opened it.
void prepareRing();
/// Waits for hooks that are writing, then unmaps the ring.
void closeChannel();
/// For a forked child, which must not write to its parent's ring.
void abandonChannel();

/// How often the hooks of all threads have written so far.
std::uint64_t countHookCalls();

/// Between windows, hooks send no events. Definitions and notices still go out.
extern constinit std::atomic<bool> isPaused; // NOLINT(*-dynamic-static-initializers)

namespace detail {

struct alignas(64) ThreadSlot {
    std::atomic<const void*> owner = nullptr; // The thread pointer of the thread that has it.
    // Only that thread writes these three.
    std::atomic<int> uses = 0;
    std::atomic<std::uint64_t> usesSoFar = 0;
    std::uint64_t readyFor = 0; // The serial number of the channel on which `log` has begun the thread.
    std::optional<ThreadLog> log;
    ThreadSlot* next = nullptr;
};

/// It has no destructor that does anything, since hooks may run until the very end.
union LastingSlot {
    constexpr LastingSlot() : slot() {}
    ~LastingSlot() {} // NOLINT(modernize-use-equals-default): that would delete it.
    ThreadSlot slot;
};

extern constinit std::atomic<Channel*> currentChannel; // NOLINT(*-dynamic-static-initializers)
/// That channel's serial number, or 0. With this and the main thread's slot, most hooks need no other page.
extern constinit std::atomic<std::uint64_t> currentSerial; // NOLINT(*-dynamic-static-initializers)
extern constinit LastingSlot mainSlot;                     // NOLINT(*-dynamic-static-initializers)
/// In a library that is loaded late, each use of a thread_local is a call into the loader, which takes as
/// long as the rest of a hook. So any other thread first looks for its slot here.
inline std::array<std::atomic<ThreadSlot*>, 256> recentSlots{};

inline std::atomic<ThreadSlot*>& recentSlotOf(const void* thread) {
    return recentSlots[(reinterpret_cast<std::uintptr_t>(thread) * 0x9E3779B97F4A7C15) >> 56];
}

/// Null if there is no memory.
[[gnu::cold, gnu::noinline]] ThreadSlot* findSlot();
/// False if the channel has just been closed.
[[gnu::cold, gnu::noinline]] bool prepareLog(ThreadSlot& slot);

/// Keeps the channel open while it lives.
class ChannelUse {
public:
    ChannelUse() {
        if (currentSerial.load(std::memory_order_relaxed) == 0) return;
        const void* thread = __builtin_thread_pointer();
        const auto isOurs = [thread](const ThreadSlot* slot) {
            return slot != nullptr && slot->owner.load(std::memory_order_relaxed) == thread;
        };
        slot_ = &mainSlot.slot;
        if (!isOurs(slot_)) [[unlikely]] {
            slot_ = recentSlotOf(thread).load(std::memory_order_acquire);
            if (!isOurs(slot_)) slot_ = findSlot();
        }
        if (slot_ == nullptr) return;
        slot_->uses.store(slot_->uses.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        slot_->usesSoFar.store(slot_->usesSoFar.load(std::memory_order_relaxed) + 1,
                               std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        serial_ = currentSerial.load(std::memory_order_acquire);
    }
    ~ChannelUse() {
        if (slot_ != nullptr)
            slot_->uses.store(slot_->uses.load(std::memory_order_relaxed) - 1, std::memory_order_release);
    }
    ChannelUse(const ChannelUse&) = delete;
    ChannelUse& operator=(const ChannelUse&) = delete;

    /// Null when no viewer is attached.
    ThreadLog* log() const {
        if (serial_ == 0 || (slot_->readyFor != serial_ && !prepareLog(*slot_))) return nullptr;
        return &*slot_->log; // NOLINT(bugprone-unchecked-optional-access)
    }
    [[gnu::cold, gnu::noinline]] void countLost() const {
        if (Channel* channel = serial_ != 0 ? currentChannel.load() : nullptr)
            channel->ring.countLost(1, protocol::now());
    }

private:
    ThreadSlot* slot_ = nullptr;
    std::uint64_t serial_ = 0;
};

} // namespace detail

/// Calls `write(ThreadLog&)` if a viewer is attached. Never throws into the job.
template <class Write>
void withLog(const Write& write) {
    const detail::ChannelUse use;
    try {
        if (ThreadLog* log = use.log()) write(*log);
    } catch (const std::exception&) {
        use.countLost();
    }
}

/// Like withLog(), but for an event, which is left out between windows.
template <class Write>
void withEventLog(const Write& write) {
    if (!isPaused.load(std::memory_order_relaxed)) withLog(write);
}

template <class Payload>
void emit(const Payload& payload, std::string_view text = {}) {
    withLog([&](ThreadLog& log) { log.write(payload, text); });
}

/// Says why a feature is off or inexact. An empty notice withdraws the topic's last one.
inline void notify(protocol::Notice::Topic topic, const protocol::PackedNotice& notice) {
    emit(protocol::Notice{topic}, notice.text());
}

/// Runs other work on a job's thread. An exception counts as a lost record, and never reaches the job.
template <class Work>
void withoutThrowing(const Work& work) {
    try {
        work();
    } catch (const std::exception&) {
        detail::ChannelUse().countLost();
    }
}

} // namespace vramscope::agent
