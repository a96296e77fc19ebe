// One thread's way into the ring. Each thread interns its own strings and stacks, so hooks take no lock;
// the host merges equal values.
#pragma once

#include <atomic>
#include <string>
#include <unordered_map>
#include <vector>

#include "capture/agent/python_frames.h"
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
    struct Modules {
        std::uint32_t call = 0;
        bool startsOutermost = false;
    };

    explicit ThreadLog(Channel& channel);
    std::uint64_t channelSerial() const { return serial_; }

    template <class Payload>
    bool write(const Payload& payload, std::string_view text = {}) {
        return channel_.ring.write(thread_, protocol::now(), payload, text);
    }
    void countLost(std::uint64_t count) { channel_.ring.countLost(count, protocol::now()); }

    std::uint32_t intern(std::string_view text);
    /// The Python stack of this thread now, or 0 if there is none or stacks are off.
    std::uint32_t currentStack();
    /// The modules being called, as of the last currentStack().
    Modules currentModules();
    /// The optimizer whose step is being called, or 0.
    std::uint64_t currentOptimizer();

private:
    struct StackKey {
        std::uint32_t parent;
        python_frames::Position position;
        bool operator==(const StackKey&) const = default;
    };
    struct StackEntry {
        python_frames::Position position;
        std::uint32_t id;
        bool callsModule;
    };
    struct ModuleKey {
        std::uint32_t parent;
        const void* module;
        const char* className;
        bool operator==(const ModuleKey&) const = default;
    };
    struct Hash {
        using is_transparent = void;
        std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
        std::size_t operator()(const StackKey& key) const;
        std::size_t operator()(const ModuleKey& key) const;
    };

    const StackEntry* stackEntry(const StackKey& key);
    std::uint32_t moduleCall(const ModuleKey& key);

    Channel& channel_;
    std::uint64_t serial_;
    std::uint32_t thread_;
    std::unordered_map<std::string, std::uint32_t, Hash, std::equal_to<>> strings_;
    std::unordered_map<StackKey, StackEntry, Hash> stacks_;
    std::unordered_map<ModuleKey, std::uint32_t, Hash> moduleCalls_;
    std::vector<python_frames::Frame> frames_; // Innermost first.
    std::vector<StackEntry> stack_;            // Outermost first; the next stack mostly shares its start.
    std::uint64_t outermostCall_ = 0;
};

} // namespace vramscope::agent
