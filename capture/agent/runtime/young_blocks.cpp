#include "capture/agent/runtime/young_blocks.h"

#include <unistd.h>

#include <bit>
#include <functional>
#include <mutex>

#include "capture/agent/runtime/block_table.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/hot_data.h"

VRAMSCOPE_HOT_DATA constinit std::atomic<vramscope::agent::MemoryMode> vramscope::agent::memoryMode =
    MemoryMode::Off;

namespace vramscope::agent::young_blocks {

VRAMSCOPE_HOT_DATA constinit ChangeQueue cpuQueue;

namespace {

using protocol::Memory;
using protocol::YoungTotals;

constexpr int kMostGpus = 64;

std::atomic<std::int64_t> changesSent = 0, changesQueued = 0, blocksListed = 0;

/// One allocator's young blocks. Its lock is held for a few instructions, or for one pass over the table.
class alignas(64) Space {
public:
    /// False if the holder has not let go within a second. The change is then lost, and counted as that.
    bool lock() { return !isLocked_.exchange(true, std::memory_order_acquire) || wait(); }
    void unlock() { isLocked_.store(false, std::memory_order_release); }

    [[gnu::noinline]] bool take(const Memory& change) {
        if (!isOpen_) return false;
        device_ = change.device;
        deviceType_ = change.deviceType;
        if (change.action == Memory::OutOfMemory) list();
        const bool isTaken = change.action == Memory::Alloc
                                 ? add(change)
                                 : change.action <= Memory::FreeCompleted && free(change);
        if (change.allocated >= 0) allocatedNow_ = change.allocated;
        if (!isTaken) return passOn();
        ++changes_;
        most_ = std::max(most_, bytes_);
        least_ = std::min(least_, bytes_);
        mostActive_ = std::max(mostActive_, bytes_ + pending_);
        mostRequested_ = std::max(mostRequested_, bytes_ - rounding_);
        if (change.allocated < 0) return true;
        allocated_ = change.allocated;
        reserved_ = change.reserved;
        mostReserved_ = std::max(mostReserved_, reserved_);
        return true;
    }

    void sendTotals() {
        if (changes_ == 0) return;
        emit(YoungTotals{.now = {bytes_, bytes_ + pending_, bytes_ - rounding_},
                         .most = {most_, mostActive_, mostRequested_},
                         .least = least_,
                         .allocated = allocated_,
                         .reserved = reserved_,
                         .mostReserved = mostReserved_,
                         .device = device_,
                         .deviceType = deviceType_});
        changesSent += std::exchange(changes_, 0);
        startInterval();
    }

    void list() {
        sendTotals();
        withLog([this](ThreadLog& log) {
            blocks_.forEach([&](const BlockTable::Block& block, const BlockTable::Details& details) {
                log.write(Memory{.address = block.address,
                                 .size = block.size,
                                 .requested = block.size - details.rounding,
                                 .stream = details.stream,
                                 .device = device_,
                                 .action = details.isPending ? Memory::YoungPendingBlock : Memory::YoungBlock,
                                 .deviceType = deviceType_});
            });
        });
        blocksListed += static_cast<std::int64_t>(blocks_.size());
        blocks_.clear();
        bytes_ = pending_ = rounding_ = 0;
        startInterval();
    }

    bool isOpen() const { return isOpen_; }
    void setOpen(bool isOpen) {
        if (!isOpen) list();
        isOpen_ = isOpen;
    }

    bool hasGrown() {
        constexpr std::int64_t kByOneIn = 32;
        if (allocatedNow_ <= grownTo_ + grownTo_ / kByOneIn) return false;
        grownTo_ = allocatedNow_;
        return true;
    }
    void forgetGrowth() { grownTo_ = allocatedNow_ = 0; }

private:
    [[gnu::cold, gnu::noinline]] bool wait() {
        constexpr int kSpins = 1000, kSleeps = 10'000;
        for (int tries = 0; tries < kSpins + kSleeps; ++tries) {
            if (!isLocked_.load(std::memory_order_relaxed) &&
                !isLocked_.exchange(true, std::memory_order_acquire))
                return true;
            if (tries >= kSpins) usleep(50);
        }
        detail::ChannelUse().countLost();
        return false;
    }

    /// The host adds our totals to its own, so it must have them before an event changes those.
    [[gnu::noinline]] bool passOn() {
        sendTotals();
        return false;
    }

    bool add(const Memory& change) {
        // A free that we never saw, as of memory that was moved to another allocator.
        if (blocks_.find(change.address) != nullptr || !blocks_.makeRoom()) list();
        if (!blocks_.makeRoom() || !blocks_.add({change.address, change.size})) return false;
        const std::int64_t rounding = change.requested >= 0 ? change.size - change.requested : 0;
        if (device_ != Memory::kCpu)
            blocks_.describe(blocks_.find(change.address), {change.stream, rounding});
        bytes_ += change.size;
        rounding_ += rounding;
        return true;
    }

    bool free(const Memory& change) {
        BlockTable::Block* block = blocks_.find(change.address);
        if (block == nullptr) return false;
        BlockTable::Details details = blocks_.detailsOf(block);
        (details.isPending ? pending_ : bytes_) -= block->size;
        if (!details.isPending) rounding_ -= details.rounding;
        if (change.action != Memory::FreeRequested) {
            blocks_.remove(block);
            return true;
        }
        pending_ += block->size;
        details.isPending = true;
        blocks_.describe(block, details);
        return true;
    }

    void startInterval() {
        most_ = least_ = bytes_;
        mostActive_ = bytes_ + pending_;
        mostRequested_ = bytes_ - rounding_;
        allocated_ = reserved_ = mostReserved_ = -1;
    }

    std::atomic<bool> isLocked_ = false;
    bool isOpen_ = false;
    std::int8_t deviceType_ = 0;
    std::int16_t device_ = Memory::kCpu;
    std::int64_t changes_ = 0, bytes_ = 0, most_ = 0, least_ = 0;
    BlockTable blocks_;

    std::int64_t pending_ = 0, rounding_ = 0, mostActive_ = 0, mostRequested_ = 0;
    std::int64_t allocated_ = -1, reserved_ = -1, mostReserved_ = -1; // As the allocator reports them.
    std::int64_t allocatedNow_ = 0, grownTo_ = 0;
};

// None has a destructor, since hooks may run until the very end.
Space cpu;
std::array<Space, kMostGpus> gpus;
std::atomic<std::uint64_t> usedGpus = 0; // A bit for each.

std::mutex* modeMutex = new std::mutex;
MemoryMode wantedMode = MemoryMode::Off;
int suspensions = 0;

/// The CPU's space must be locked. A free that is sent from here is late, and has no stack.
void drainQueue() {
    std::int64_t count = 0;
    cpuQueue.drain([&count](std::uint64_t address, std::uint64_t size) {
        const auto bytes = static_cast<std::int64_t>(size);
        const Memory change{.address = address,
                            .size = bytes,
                            .requested = bytes,
                            .action = size != 0 ? Memory::Alloc : Memory::Free};
        if (!cpu.take(change)) emit(change);
        ++count;
    });
    changesQueued += count;
}

template <class Work>
bool withSpace(Space& space, const Work& work) {
    if (!space.lock()) return true;
    if (&space == &cpu && !cpuQueue.isEmpty()) drainQueue();
    const bool result = work(space);
    space.unlock();
    return result;
}

template <class Work>
void forEachSpace(std::uint64_t ofGpus, const Work& work) {
    const auto onOne = [&work](Space& space) { return work(space), true; };
    withSpace(cpu, onOne);
    for (; ofGpus != 0; ofGpus &= ofGpus - 1) withSpace(gpus[std::countr_zero(ofGpus)], onOne);
}

/// A space is opened before the hooks ask it, and closed before they stop, so none of its blocks is passed
/// by.
void applyMode() {
    const bool keepsTotals = wantedMode == MemoryMode::Totals && suspensions == 0;
    if (keepsTotals != (memoryMode == MemoryMode::Totals))
        forEachSpace(UINT64_MAX, [keepsTotals](Space& space) {
            if (&space == &cpu) cpuQueue.setOpen(keepsTotals);
            space.setOpen(keepsTotals);
        });
    memoryMode = wantedMode == MemoryMode::Totals && !keepsTotals ? MemoryMode::Events : wantedMode;
}

} // namespace

bool take(const Memory& change) {
    if (change.device < Memory::kCpu || change.device >= kMostGpus) return false;
    const bool isCpu = change.device == Memory::kCpu;
    if (!isCpu && (usedGpus.load(std::memory_order_relaxed) >> change.device & 1) == 0)
        usedGpus |= std::uint64_t{1} << change.device;
    return withSpace(isCpu ? cpu : gpus[change.device], [&](Space& space) {
        if (isCpu && space.isOpen()) cpuQueue.offerToThisThread();
        return space.take(change);
    });
}

bool catchUp() {
    constexpr std::int64_t kMany = 500;
    const std::int64_t before = changesQueued;
    if (!cpuQueue.isEmpty()) withSpace(cpu, [](Space&) { return true; });
    return changesQueued - before > kMany;
}

void setMode(MemoryMode mode) {
    const std::lock_guard lock(*modeMutex);
    wantedMode = mode;
    applyMode();
    if (mode == MemoryMode::Off) forEachSpace(usedGpus, std::mem_fn(&Space::forgetGrowth));
}

void sendTotals() {
    if (memoryMode == MemoryMode::Totals) forEachSpace(usedGpus, std::mem_fn(&Space::sendTotals));
}

void list() {
    if (memoryMode == MemoryMode::Totals) forEachSpace(usedGpus, std::mem_fn(&Space::list));
}

bool hasGrown() {
    bool has = false;
    for (std::uint64_t left = usedGpus; left != 0; left &= left - 1)
        has |= withSpace(gpus[std::countr_zero(left)], std::mem_fn(&Space::hasGrown));
    return has;
}

Suspension::Suspension() {
    const std::lock_guard lock(*modeMutex);
    ++suspensions;
    applyMode();
}

Suspension::~Suspension() {
    const std::lock_guard lock(*modeMutex);
    --suspensions;
    applyMode();
}

Counts counts() {
    return {changesQueued, std::max<std::int64_t>(0, changesSent - changesQueued), blocksListed};
}

double timeOneChange() {
    constexpr int kRounds = 16, kBlocks = 64, kRepeats = 16;
    constexpr std::uint64_t kStride = 4160;
    static Space scratch;
    scratch.setOpen(true);
    std::int64_t shortest = INT64_MAX;
    for (int round = 0; round < kRounds; ++round) {
        const std::int64_t start = protocol::now();
        for (int repeat = 0; repeat < kRepeats; ++repeat) {
            for (const Memory::Action action : {Memory::Alloc, Memory::Free}) {
                for (std::uint64_t i = 1; i <= kBlocks; ++i)
                    withSpace(scratch, [=](Space& space) {
                        return space.take({.address = i * kStride, .size = 1, .action = action});
                    });
            }
        }
        shortest = std::min(shortest, protocol::now() - start);
    }
    return static_cast<double>(shortest) / (2 * kBlocks * kRepeats);
}

void abandon() {
    memoryMode = wantedMode = MemoryMode::Off;
    suspensions = 0;
    modeMutex = new std::mutex;
    cpuQueue.reset();
    new (&cpu) Space;
    for (Space& space : gpus) new (&space) Space;
}

} // namespace vramscope::agent::young_blocks
