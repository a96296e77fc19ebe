#include "capture/injector/thread_choice.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "capture/injector/gvisor.h"
#include "capture/injector/interrupted_call.h"
#include "capture/injector/short_transfer.h"
#include "capture/injector/thread_status.h"

namespace vramscope::injector {
namespace {

using namespace std::chrono_literals;

/// At first only a thread that gives no cause for doubt will do. After this time, we take a less safe one.
constexpr auto kChoosyTime = 100ms;
constexpr auto kSearchTime = 10s;

/// The threads that are worth stopping, best first.
std::vector<ThreadStatus> candidates(const TargetImage& image, bool isChoosy) {
    const pid_t pid = image.pid();
    const std::string jobName = ThreadStatus(pid, pid).name;
    std::vector<ThreadStatus> plain;
    std::vector<ThreadStatus> delicate;
    for (ThreadStatus& thread : threadsOf(pid)) {
        const auto& call = thread.blockedIn;
        const bool isOurs = thread.name.starts_with("vramscope") && thread.name != jobName;
        if (isOurs || thread.hasEnded() || thread.isUninterruptible()) continue;
        if (call && mayAwaitLibcLock(*call, image)) continue;
        // gVisor warns that its patched system calls do not go well with ptrace, and stopping a running
        // thread there has done harm.
        if (isChoosy && thread.isRunning() && isUnderGvisor()) continue;
        // It could enter a delicate call just before the stop, and we would not learn which.
        if (isChoosy && thread.isRunning() && processor::kStopHidesCall) continue;
        (call && isDelicate(*call, pid) ? delicate : plain).push_back(std::move(thread));
    }
    // The agent inherits the thread's priority and cores, and the main thread's are the job's own. But while
    // that is traced, signals that the job ignores are not dropped, and they interrupt some other thread.
    std::ranges::stable_partition(
        plain, [&](const ThreadStatus& thread) { return (thread.id == pid) == delicate.empty(); });
    if (!isChoosy) plain.insert(plain.end(), delicate.begin(), delicate.end());
    return plain;
}

/// A vfork child runs in its parent's memory and with its parent's thread record, so glibc does not know it.
/// The id's place in that record depends on the version.
bool isKnownToLibc(const Tracee& tracee, const ThreadStatus& thread) {
    using Piece = std::array<pid_t, 64>; // Some may lie outside the record, and not be mapped.
    const std::uint64_t pointer = tracee.threadPointer();
    for (auto offset = processor::kDescriptorFrom; offset < processor::kDescriptorTo;
         offset += sizeof(Piece)) {
        const auto piece = tracee.image().read<Piece>(pointer + static_cast<std::uint64_t>(offset));
        if (piece && std::ranges::count(*piece, thread.idInItsNamespace) > 0) return true;
    }
    return false;
}

std::unique_ptr<Tracee> stopIfSafe(const ThreadStatus& thread, const TargetImage& image, bool isChoosy) {
    image.requireUnchanged();
    auto tracee = std::make_unique<Tracee>(thread.id, image);
    hideInterruption(*tracee);
    image.requireUnchanged();
    if (!isKnownToLibc(*tracee, thread) || !processor::canCall(thread.id)) return nullptr;
    if (completeShortTransfer(*tracee) || wasWaiting(*tracee)) return tracee;
    // A handler blocks its signal, and may have interrupted malloc.
    if (isChoosy && tracee->blocksSignals()) return nullptr;
    return image.mayHoldLocks(processor::programCounter(tracee->registers())) ? nullptr : std::move(tracee);
}

} // namespace

std::unique_ptr<Tracee> borrowThread(const TargetImage& image) {
    const auto start = std::chrono::steady_clock::now();
    for (auto now = start; now < start + kSearchTime; now = std::chrono::steady_clock::now()) {
        const bool isChoosy = now < start + kChoosyTime;
        for (const ThreadStatus& thread : candidates(image, isChoosy)) {
            try {
                if (auto tracee = stopIfSafe(thread, image, isChoosy)) return tracee;
            } catch (const ThreadEnded&) {
                // The process may well live on.
            }
        }
        image.requireUnchanged();
        usleep(isChoosy ? 200 : 2000);
    }
    throw Error(
        "for 10 s, all its threads stayed inside the C library or the kernel, where stopping one is not "
        "safe. Try again");
}

} // namespace vramscope::injector
