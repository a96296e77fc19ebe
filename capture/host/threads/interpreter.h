#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "capture/host/threads/process_memory.h"

namespace vramscope {

struct PythonCode {
    std::string file, function;
};

struct PythonFrame {
    std::shared_ptr<const PythonCode> code;
    int line = 0;

    bool operator==(const PythonFrame&) const = default;
};

struct PythonThread {
    pid_t id = 0; // As the process sees it.
    bool holdsGil = false;
    std::vector<PythonFrame> frames; // Innermost first. Empty if it runs no Python.
    bool isTorn = false;             // Its stack changed while it was read, and is left out.
};

/// Reads the threads of another process's CPython while it runs. It needs no GIL, and trusts no pointer.
class Interpreter {
public:
    /// Nothing if the process has no Python, or a version or a build whose layout is not known.
    static std::optional<Interpreter> open(pid_t pid, UniqueFd memory);

    std::vector<PythonThread> threads();
    /// Whether a thread that waits on this futex waits for the GIL.
    bool isInGil(std::uintptr_t address) const;
    /// Since when threads() has always found the GIL with one thread, and no other has had it in between.
    std::int64_t gilHeldSince() const { return gilHeldSince_; }

private:
    struct KnownCode {
        std::array<std::uintptr_t, 4> fingerprint{}; // Tells apart code objects that have used one address.
        std::shared_ptr<const PythonCode> code;
        std::string lineTable;
    };

    Interpreter(ProcessMemory memory, std::uintptr_t runtime, int minor)
        : memory_(std::move(memory)), runtime_(runtime), minor_(minor) {}

    bool readFrames(std::uintptr_t thread, std::vector<PythonFrame>& frames);
    bool isCode(std::uintptr_t object);
    PythonFrame frameAt(std::uintptr_t code, int offset);
    std::string textOf(std::uintptr_t string);

    ProcessMemory memory_;
    std::uintptr_t runtime_;
    int minor_;
    std::uintptr_t gil_ = 0, codeType_ = 0;
    std::uint64_t gilSwitches_ = 0;
    std::int64_t gilHeldSince_ = 0;
    std::unordered_map<std::uintptr_t, KnownCode> codes_;
};

} // namespace vramscope
