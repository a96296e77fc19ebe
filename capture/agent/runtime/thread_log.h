// One thread's way into the ring. Each log interns its own strings, so hooks take no lock; the host merges
// equal values. A new thread takes over the log of one that has ended, so dead threads cost neither side
// memory.
#pragma once

#include <atomic>
#include <memory>

#include "capture/agent/runtime/known.h"
#include "capture/agent/runtime/thread_clock.h"
#include "capture/protocol/ring.h"

namespace vramscope::agent {

/// What the threads of one capture share.
struct Channel {
    protocol::RingWriter ring;
    std::uint64_t serial; // Differs from capture to capture.
    bool withStacks;
    std::atomic<std::uint32_t> lastString = 0, lastStack = 0, lastModuleCall = 0;
};

class ThreadLog {
public:
    /// Definitions that another layer keeps with the log.
    struct Extension {
        virtual ~Extension() = default;
        virtual void forgetThread() = 0;
    };

    explicit ThreadLog(Channel& channel);
    Channel& channel() const { return channel_; }
    std::uint64_t channelSerial() const { return serial_; }

    /// These two give the log to the calling thread, and take it away.
    void beginThread();
    void endThread();

    template <class Payload>
    bool write(const Payload& payload, std::string_view text = {}) {
        return ring_.write(thread_, clock_.now(), payload, text);
    }
    /// For a hook that has work to do while the clock is read.
    std::int64_t now() { return clock_.now(); }
    template <class Payload>
    bool writeAt(std::int64_t time, const Payload& payload) {
        return ring_.write(thread_, time, payload);
    }
    void countLost(std::uint64_t count) { channel_.ring.countLost(count, protocol::now()); }
    [[gnu::hot, gnu::noinline]] std::uint32_t intern(std::string_view text);
    /// For names that a hook would rather not read.
    IdsByAddress& lastingNames() { return lastingNames_; }
    bool takesStacks() const { return takesStacks_; }

    std::unique_ptr<Extension> extension;

private:
    // What each record needs is copied here, where it shares few cache lines.
    protocol::RingWriter ring_;
    ThreadClock clock_;
    std::uint32_t thread_ = 0;
    bool takesStacks_;
    Channel& channel_;
    std::uint64_t serial_;
    Known<std::uint32_t> strings_;
    IdsByAddress lastingNames_;
};

} // namespace vramscope::agent
