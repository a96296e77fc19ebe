#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/processor/tracing.h"
#include "core/base/error.h"

namespace vramscope::injector {

using processor::SystemCall;

class NotPermitted : public Error {
public:
    using Error::Error;
};

/// The program that a process runs, and where things are in its memory. Read before anything is stopped.
class TargetImage final : public processor::Memory {
public:
    /// Waits until a job that is just starting has a C library that is ready for calls.
    explicit TargetImage(pid_t pid);

    pid_t pid() const { return pid_; }
    /// Throws Error if the process has ended or called exec, after which no address here means anything.
    void requireUnchanged() const;

    /// A function of the target's own glibc. Throws Error if it has none.
    std::uint64_t libcFunction(const std::string& name) const;
    /// Whether code at this address may be holding a lock that starting a thread needs.
    bool mayHoldLocks(std::uint64_t address) const;
    /// Whether code at this address belongs to the interpreter or its `select` module.
    bool isPython(std::uint64_t address) const;
    /// Whether code at this address comes from a file that is not glibc's.
    bool isInOtherLibrary(std::uint64_t address) const;

    using Memory::read;
    bool read(std::uint64_t address, void* into, std::size_t size) const override;

private:
    struct Mapping {
        std::uint64_t start, end, offset;
        bool isCode;
        std::string path;
        std::string_view fileName() const { return std::string_view(path).substr(path.rfind('/') + 1); }
    };
    /// The kernel draws these for each exec, and puts them at the top of the main thread's stack.
    using RandomBytes = std::array<char, 16>;

    std::string readProcessFile(const char* name) const;
    void readMappings();
    bool readRandomBytes();
    void requireOurProcessor() const;
    bool hasReachedMain(std::uint64_t startMain) const;
    std::optional<std::uint64_t> findLibcFunction(const std::string& name) const;
    const Mapping* codeAt(std::uint64_t address) const;

    pid_t pid_;
    std::string process_;
    std::vector<Mapping> mappings_;
    std::uint64_t randomBytesAddress_ = 0;
    RandomBytes randomBytes_{};
};

} // namespace vramscope::injector
