#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "capture/injector/target_image.h"
#include "capture/injector/thread_status.h"

namespace vramscope::injector {

class ThreadEnded : public Error {
public:
    ThreadEnded() : Error("it has ended, or started another program") {}
};

/// One stopped thread of the target. The other threads keep running, so they can release their locks.
/// The destructor puts everything back and lets it go.
class Tracee {
public:
    Tracee(pid_t thread, const TargetImage& image);
    ~Tracee();
    Tracee(const Tracee&) = delete;
    Tracee& operator=(const Tracee&) = delete;

    const TargetImage& image() const { return image_; }
    /// The registers with which the thread will go on.
    const processor::Registers& registers() const { return registers_; }
    std::uint64_t threadPointer() const { return processor::threadPointer(thread_, registers_); }
    bool blocksSignals() const { return signalMask_ != 0; }

    /// The system call that the thread was leaving when it stopped, whether it had finished or not.
    const std::optional<SystemCall>& systemCall() const { return systemCall_; }
    std::int64_t systemCallResult() const { return systemCallResult_; }
    /// The thread will go on with this call. If a signal's handler runs first, the call gives EINTR.
    void resumeWith(const SystemCall& call);

    /// Calls a function in the thread, on its own stack unless `stackTop` is given.
    std::uint64_t call(std::uint64_t function, std::initializer_list<std::uint64_t> arguments,
                       std::uint64_t stackTop = 0);
    /// Maps `code`, and zeroed data from processor::kLargestPage bytes after it. Returns the address of the
    /// code.
    std::uint64_t install(std::string_view code, std::size_t dataBytes);
    /// Fills data pages that install() has made.
    void write(std::uint64_t address, const void* data, std::size_t size) const;

private:
    std::optional<int> waitBrieflyForStop();
    void interrupt() const;
    void stop();
    void runUntilFault();
    bool runToSystemCall();
    void findSystemCall(const std::optional<ThreadStatus>& before);
    bool hasMadeCalls() const { return !vectorState_.bytes.empty(); }
    void blockSignals();
    void saveState();
    void restoreState();
    void reenterRewoundCall();

    pid_t thread_;
    const TargetImage& image_;
    processor::Registers registers_{};
    std::optional<SystemCall> systemCall_;
    std::int64_t systemCallResult_ = 0;
    bool hasNewSystemCall_ = false;
    bool hasOurSignalMask_ = false;
    int heldSignal_ = 0; // One of the job's, which it gets when it next runs.
    std::uint64_t signalMask_ = 0;
    processor::VectorState vectorState_;
    std::uint64_t errnoAddress_ = 0;
    int errnoValue_ = 0;
};

} // namespace vramscope::injector
