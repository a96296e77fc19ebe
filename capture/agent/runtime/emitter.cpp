#include "capture/agent/runtime/emitter.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>

#include "capture/agent/runtime/hot_data.h"

namespace vramscope::agent {

VRAMSCOPE_HOT_DATA constinit std::atomic<bool> isPaused = false;
VRAMSCOPE_HOT_DATA constinit std::atomic<Channel*> detail::currentChannel = nullptr;
VRAMSCOPE_HOT_DATA constinit std::atomic<std::uint64_t> detail::currentSerial = 0;
VRAMSCOPE_HOT_DATA constinit detail::LastingSlot detail::mainSlot;

namespace {

using detail::currentChannel;
using detail::currentSerial;
using detail::ThreadSlot;

void* ringMemory = nullptr;
std::size_t ringBytes = 0;
std::size_t preparedBytes = 0;

// Never freed, but taken again once their thread has ended.
constinit std::atomic<ThreadSlot*> slots = &detail::mainSlot.slot;
// A pthread key releases a thread's slot, because hooks can run after C++ thread-local destructors have.
pthread_key_t slotOwner;
thread_local ThreadSlot* threadSlot = nullptr;

void leaveSlot(void* pointer) {
    auto* slot = static_cast<ThreadSlot*>(pointer);
    bool isKept = false;
    withLog([&isKept](ThreadLog& log) {
        log.endThread();
        isKept = true;
    });
    if (!isKept) slot->log.reset();
    slot->readyFor = 0;
    threadSlot = nullptr;
    slot->owner = nullptr;
}

ThreadSlot* takeSlot() {
    const auto takes = [](ThreadSlot& slot) {
        const void* nobody = nullptr;
        return slot.owner.compare_exchange_strong(nobody, __builtin_thread_pointer());
    };
    ThreadSlot* slot = &detail::mainSlot.slot;
    if (syscall(SYS_gettid) != getpid() || !takes(*slot)) {
        for (slot = slots; slot != nullptr && (slot == &detail::mainSlot.slot || !takes(*slot));)
            slot = slot->next;
    }
    if (slot == nullptr) {
        slot = new (std::nothrow) ThreadSlot;
        if (slot == nullptr) return nullptr;
        takes(*slot);
        for (slot->next = slots; !slots.compare_exchange_weak(slot->next, slot);) {
        }
    }
    pthread_setspecific(slotOwner, slot);
    return slot;
}

bool isInUse() {
    for (const ThreadSlot* slot = slots; slot != nullptr; slot = slot->next) {
        if (slot->uses != 0) return true;
    }
    return false;
}

} // namespace

bool openChannel(int memfd, std::size_t ringWords, bool withStacks) {
    static const bool hasKey = pthread_key_create(&slotOwner, leaveSlot) == 0;
    static std::uint64_t serial = 0;
    struct stat status {};
    ringBytes = protocol::Ring::bytesFor(ringWords);
    if (!hasKey || !std::has_single_bit(ringWords) || fstat(memfd, &status) != 0) return false;
    if (static_cast<std::size_t>(status.st_size) < ringBytes) return false;
    ringMemory = mmap(nullptr, ringBytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    if (ringMemory == MAP_FAILED) return false;
    preparedBytes = 0;
    ThreadClock::checkSystem();
    currentChannel = new Channel{protocol::RingWriter(ringMemory, ringWords), ++serial, withStacks};
    currentSerial = serial;
    return true;
}

void prepareRing() {
    // MADV_POPULATE_WRITE. Before Linux 5.14 the hooks fault the pages in.
    constexpr int kPopulateForWriting = 23;
    // Pages are mapped at most this far ahead of the writers, so a quiet job does not pay for the whole ring.
    constexpr std::size_t kLead = std::size_t{6} << 20;
    // Pieces are small, because the job's own mmap waits while one is mapped.
    constexpr std::size_t kPiece = std::size_t{128} << 10;
    const Channel* channel = currentChannel;
    if (channel == nullptr) return;
    const std::size_t written = channel->ring.bytesWritten();
    const std::size_t wanted = std::min(ringBytes, written + std::min(written, kLead));
    for (; preparedBytes < wanted; preparedBytes += kPiece)
        madvise(static_cast<char*>(ringMemory) + preparedBytes, std::min(kPiece, ringBytes - preparedBytes),
                kPopulateForWriting);
}

void closeChannel() {
    currentSerial = 0;
    const Channel* channel = currentChannel.exchange(nullptr);
    if (channel == nullptr) return;
    // Hooks announce themselves without a fence, which would slow every one. So we wait before looking, for
    // far longer than a store takes to reach another core.
    int tries = 0;
    do {
        // A thread is stopped inside a hook. Leaking the ring is the safe way out.
        if (++tries == 1000) return;
        usleep(1000);
    } while (isInUse());
    munmap(ringMemory, ringBytes);
    delete channel;
}

void abandonChannel() {
    currentSerial = 0;
    if (currentChannel.exchange(nullptr) != nullptr) munmap(ringMemory, ringBytes);
    for (ThreadSlot* slot = slots; slot != nullptr; slot = slot->next) {
        if (slot == threadSlot) continue;
        slot->uses = 0;
        // Its log may be half changed, so it stays taken, but a new thread may get the old one's pointer.
        if (slot->owner != nullptr) slot->owner = slot;
    }
}

std::uint64_t countHookCalls() {
    std::uint64_t count = 0;
    for (const ThreadSlot* slot = slots; slot != nullptr; slot = slot->next) count += slot->usesSoFar;
    return count;
}

namespace detail {

ThreadSlot* findSlot() {
    if (threadSlot == nullptr) threadSlot = takeSlot();
    recentSlotOf(__builtin_thread_pointer()) = threadSlot;
    return threadSlot;
}

bool prepareLog(ThreadSlot& slot) {
    Channel* channel = currentChannel;
    if (channel == nullptr) return false;
    if (!slot.log || slot.log->channelSerial() != channel->serial) slot.log.emplace(*channel);
    slot.log->beginThread();
    slot.readyFor = channel->serial;
    return true;
}

} // namespace detail
} // namespace vramscope::agent
