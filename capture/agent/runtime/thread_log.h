// One thread's way into the ring. Each thread interns its own strings and stacks, so hooks take no lock;
// the host merges equal values.
#pragma once

#include <tsl/robin_map.h>

#include <atomic>
#include <string>
#include <vector>

#include "capture/agent/python/frames.h"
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
    struct Place {
        std::uint32_t stack = 0, moduleCall = 0;
        bool startsOutermostModule = false;
    };

    explicit ThreadLog(Channel& channel);
    std::uint64_t channelSerial() const { return serial_; }

    template <class Payload>
    bool write(const Payload& payload, std::string_view text = {}) {
        return channel_.ring.write(thread_, clock_.now(), payload, text);
    }
    void countLost(std::uint64_t count) { channel_.ring.countLost(count, protocol::now()); }

    std::uint32_t intern(std::string_view text);
    /// The Python stack of this thread now, or 0 if there is none or stacks are off.
    std::uint32_t currentStack();
    /// The stack and the modules being called.
    Place enterOperator(const void* call);
    void leaveOperator(const void* call) {
        if (call == enclosing_.call) enclosing_.call = nullptr;
    }
    /// The optimizer whose step is being called, or 0.
    std::uint64_t currentOptimizer();

private:
    struct StackNode {
        std::uint32_t id = 0;
        bool callsModule = false;
    };
    struct StackEntry {
        python_frames::Position position;
        StackNode node;
    };
    /// While an operator runs, the frames around it stand still. What it calls in C++ has the same place.
    struct Enclosing {
        const void* call = nullptr;
        python_frames::Top top;
        Place place;
    };
    /// By a hash of 64 bits alone, since fetching the key to compare it would cost as much as the rest of a
    /// hook.
    template <class Value>
    using Known = tsl::robin_map<std::uint64_t, Value>;

    std::uint32_t readStack(const char* top);
    StackNode stackNode(std::uint32_t parent, const python_frames::Position& position);
    std::uint32_t moduleCall(std::uint32_t parent, const void* module);

    Channel& channel_;
    std::uint64_t serial_;
    std::uint32_t thread_;
    ThreadClock clock_;
    Enclosing enclosing_;
    Known<std::uint32_t> strings_, moduleCalls_;
    Known<StackNode> stacks_;
    std::vector<python_frames::Frame> frames_; // Innermost first.
    std::vector<StackEntry> stack_;            // Outermost first; the next stack mostly shares its start.
    std::uint64_t outermostCall_ = 0;
};

} // namespace vramscope::agent
