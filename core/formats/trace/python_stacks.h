#pragma once

#include "core/ingest/symbols.h"

namespace vramscope::trace {

/// Turns the names that a trace gives Python calls into frames and modules.
class PythonStacks {
public:
    PythonStacks(const Recording& recording, Symbols& symbols) : recording_(recording), symbols_(symbols) {}

    struct Call {
        StringId name; // With any mangled path put right.
        StackNode frame;
        ModuleId module; // It is set for a module's call, which is no frame.
    };

    /// For "file(line): function", "<built-in ...>" or "nn.Module: Class_0".
    Call callNamed(StringId name);
    /// For frames joined by ";", innermost first.
    StackId stackOf(StringId joinedFrames);
    /// Paths such as torch\nn\functional.py, whose backslashes all happened to be valid escapes.
    std::int64_t mangledPaths() const { return mangledPaths_; }

private:
    StackNode frameOf(std::string_view text);
    std::string withPathRestored(std::string_view text);

    const Recording& recording_;
    Symbols& symbols_;
    HashMap<std::uint64_t, Call> calls_;
    HashMap<std::uint64_t, StackId> stacks_;
    std::int64_t mangledPaths_ = 0;
};

} // namespace vramscope::trace
