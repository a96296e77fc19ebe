// The CPU's allocations and frees of one thread, for another to look at later. A job of small operators makes
// a million a second, so even a lock or a table lookup for each would take its whole budget.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "capture/processor/processor.h"

namespace vramscope::agent {

class ChangeQueue {
public:
    /// A size of 0 is a free. False if the queue is not open to this thread, is full, or cannot hold such a
    /// block.
    bool push(std::uint64_t address, std::uint64_t size) {
        const std::uint32_t head = head_.load(std::memory_order_relaxed);
        if (openTo_.load(std::memory_order_relaxed) != __builtin_thread_pointer() ||
            ((address & ~kAddressMask) | size >> kSizeBits) != 0 ||
            head - tail_.load(std::memory_order_acquire) == changes_.size()) [[unlikely]]
            return false;
        // The reader's core has a copy of each line, and the job's next atomic operation would wait for that
        // to go.
        processor::prefetchToWrite(&changes_[(head + kAhead) % changes_.size()]);
        changes_[head % changes_.size()] = address << (kSizeBits - kAlignmentBits) | size;
        head_.store(head + 1, std::memory_order_release);
        return true;
    }

    bool isEmpty() const {
        return head_.load(std::memory_order_relaxed) == tail_.load(std::memory_order_relaxed);
    }

    // For one thread at a time.

    /// The first thread to call this is the only one that ever pushes.
    void offerToThisThread() {
        if (owner_ == nullptr) owner_ = __builtin_thread_pointer();
        setOpen(true);
    }
    /// A push that has begun may still arrive after it is closed.
    void setOpen(bool isOpen) { openTo_.store(isOpen ? owner_ : nullptr, std::memory_order_relaxed); }

    /// Calls `take(address, size)` for each change, oldest first.
    template <class Take>
    void drain(const Take& take) {
        const std::uint32_t head = head_.load(std::memory_order_acquire);
        for (std::uint32_t next = tail_.load(std::memory_order_relaxed); next != head; ++next) {
            const std::uint64_t change = changes_[next % changes_.size()];
            take(change >> kSizeBits << kAlignmentBits, change & ((std::uint64_t{1} << kSizeBits) - 1));
        }
        tail_.store(head, std::memory_order_release);
    }

    /// For a forked child.
    void reset() {
        owner_ = nullptr;
        setOpen(false);
        tail_ = head_.load();
    }

private:
    static constexpr std::uint32_t kAhead = 16;
    static constexpr int kSizeBits = 22, kAlignmentBits = 6; // PyTorch aligns its blocks to 64 bytes.
    static constexpr std::uint64_t kAddressMask = ~std::uint64_t{0} >> kSizeBits << kAlignmentBits;

    std::atomic<const void*> openTo_ = nullptr;
    std::atomic<std::uint32_t> head_ = 0, tail_ = 0;
    const void* owner_ = nullptr;
    /// A process has one queue. This lies apart, so that the rest can share a page with other hot data.
    alignas(64) static inline std::array<std::uint64_t, 1 << 14> changes_{};
};

} // namespace vramscope::agent
