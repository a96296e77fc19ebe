// Where a thread is in the job's Python code: its stack and the modules being called, as ids that the host
// knows.
#pragma once

#include <array>
#include <vector>

#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/thread_log.h"

namespace vramscope::agent {

class Places final : public ThreadLog::Extension {
public:
    struct Place {
        std::uint32_t stack = 0, moduleCall = 0;
        bool startsOutermostModule = false;
    };

    explicit Places(ThreadLog& log) : log_(log) {}
    static Places& of(ThreadLog& log) {
        if (!log.extension) [[unlikely]]
            create(log);
        return static_cast<Places&>(*log.extension);
    }

    /// The Python stack of this thread now, or 0 if there is none or stacks are off.
    static std::uint32_t stackOf(ThreadLog& log) { return log.takesStacks() ? of(log).currentStack() : 0; }
    /// The stack and the modules being called.
    Place enterOperator(const void* call) {
        const bool startsOutermostModule = !isInEnclosing() && enterOutermost(call);
        return {enclosing_.stack, enclosing_.moduleCall, startsOutermostModule};
    }
    void leaveOperator(const void* call) {
        if (call == enclosing_.call) enclosing_.call = nullptr;
    }
    /// Set when a stack has a frame of a file that torch.compile wrote.
    static inline std::atomic<bool> hasSeenGeneratedFile = false;

private:
    struct StackNode {
        std::uint32_t id = 0;
        bool callsModule = false;
    };
    /// One frame of the latest stack. The next stack mostly shares all but the last few.
    struct Level {
        StackNode node;
        // For a module call: whose it was at the last look, and within which other.
        const void* module = nullptr;
        const char* className = nullptr;
        std::uint32_t moduleCall = 0, outerCall = 0;
    };
    /// How a new stack lies on the latest. The frames that it adds are in `added_`.
    struct Overlap {
        std::size_t unmoved = 0; // The outermost levels that are as they were.
        std::size_t kept = 0;    // Those whose frames have the same addresses.
        std::size_t added = 0;
    };
    /// While an operator runs, the frames around it stand still. What it calls in C++ has the same place.
    struct Enclosing {
        const void* call = nullptr;
        const char* thread = nullptr; // It cannot end while it has frames, and is null if it has none.
        python_frames::Top top;
        std::uint32_t stack = 0, moduleCall = 0;
    };

    [[gnu::cold, gnu::noinline]] static void create(ThreadLog& log);
    void forgetThread() override;
    [[gnu::cold, gnu::noinline]] void makeLevels(std::size_t depth) {
        seen_.resize(depth);
        levels_.resize(depth);
    }
    bool isInEnclosing() const {
        if (enclosing_.call == nullptr) return false;
        const char* thread = enclosing_.thread != nullptr ? enclosing_.thread : python_frames::threadState();
        return python_frames::topOf(thread) == enclosing_.top;
    }
    std::uint32_t currentStack() { return isInEnclosing() ? enclosing_.stack : readOwnStack(); }
    [[gnu::hot, gnu::noinline]] std::uint32_t readOwnStack();
    /// Fills `enclosing_`. Returns whether this is the first operator of an outermost module's call.
    [[gnu::hot, gnu::noinline]] bool enterOutermost(const void* call);
    [[gnu::hot, gnu::noinline]] std::uint32_t readStack(const char* top);
    Overlap findOverlap(const char* top);
    StackNode stackNode(std::uint32_t parent, const python_frames::Position& position);
    [[gnu::cold, gnu::noinline]] StackNode defineNode(std::uint64_t key, std::uint32_t parent,
                                                      const python_frames::Position& position);
    [[gnu::noinline]] std::uint32_t moduleCall(std::uint32_t parent, const void* module);

    Enclosing enclosing_;
    ThreadLog& log_;
    std::size_t depth_ = 0, moduleDepth_ = 0;
    std::uint64_t outermostCall_ = 0;
    std::vector<python_frames::Seen> seen_; // Outermost first, as `levels_` is.
    std::vector<Level> levels_;
    Known<StackNode> stacks_;
    Known<std::uint32_t> moduleCalls_;
    std::array<std::uint16_t, python_frames::kMaxFrames> moduleLevels_{}; // Those that call modules.
    std::array<const char*, python_frames::kMaxFrames> added_{};          // Innermost first.
};

} // namespace vramscope::agent
