#pragma once

#include <sys/user.h>

#include <initializer_list>
#include <vector>

#include "capture/injector/target_image.h"

namespace vramscope::injector {

/// A process's main thread, stopped at a point where it can safely call into glibc. The other threads keep
/// running, so they can release their locks. The destructor puts everything back and lets it go.
class Tracee {
public:
    Tracee(pid_t pid, const TargetImage& image);
    ~Tracee();
    Tracee(const Tracee&) = delete;
    Tracee& operator=(const Tracee&) = delete;

    std::uint64_t call(std::uint64_t function, std::initializer_list<std::uint64_t> arguments);
    void write(std::uint64_t address, const void* data, std::size_t size) const;

private:
    void stopAtSafePoint(const TargetImage& image);
    void interrupt() const;
    int waitForStop() const;
    void saveState();

    pid_t pid_;
    user_regs_struct registers_{};
    std::vector<char> vectorState_;
    std::uint64_t signalMask_ = 0;
};

} // namespace vramscope::injector
