// What a memory snapshot says, before anything is worked out from it.
#pragma once

#include "core/base/slabs.h"
#include "core/store/metadata.h"

namespace vramscope::snapshot {

struct Event {
    std::uint64_t address = 0; // For an OOM: the device's free bytes.
    Timestamp unixTime = kUnknown;
    std::int64_t size : 56 = 0;                    // For a block: the bytes requested.
    MemoryAction action : 8 = MemoryAction::Count; // Count is one that changes nothing.
    StackId stack;
    std::uint16_t stream = 0; // In Snapshot::streams.
    std::uint16_t pool = 0;
};
static_assert(sizeof(Event) == 32);

/// Events that follow each other in Snapshot::events, as nearly all those of a history do.
struct Run {
    std::uint32_t first, count;
};

/// Places in Snapshot::events.
class EventList {
public:
    EventList() = default;
    explicit EventList(std::span<const Run> runs) : first_(runs.front().first) {
        for (const Run& run : runs) {
            size_ += run.count;
            for (std::uint32_t i = 0; runs.size() > 1 && i < run.count; ++i)
                scattered_.push_back(run.first + i);
        }
    }

    std::size_t size() const { return size_; }
    std::size_t operator[](std::size_t position) const {
        return scattered_.empty() ? first_ + position : scattered_[position];
    }

private:
    std::size_t first_ = 0, size_ = 0;
    std::vector<std::uint32_t> scattered_; // Empty for one run.
};

struct Device {
    /// Segments and live blocks at the moment of the dump, as a baseline describes them.
    std::vector<MemoryEvent> finalState;
    EventList history;
};

struct Annotation {
    Timestamp unixTime = 0;
    StringId name;
    bool isStart = false;
};

struct Snapshot {
    /// In `devices`, as PyTorch numbers it.
    static constexpr int kPinned = -1;

    MemorySpace spaceOf(int device) const {
        return device == kPinned ? MemorySpace{.allocator = Allocator::Pinned}
                                 : vramscope::accelerator(accelerator, device);
    }

    /// For the events, and for the rows that they become.
    std::unique_ptr<SlabStock> stock = std::make_unique<SlabStock>();
    SlabArray<Event> events;
    /// The histories, device after device, use the events in their order and each once.
    bool isSequential = true;
    bool eventsNamePools = false;
    std::vector<std::uint64_t> streams;
    std::vector<PoolId> pools;
    std::map<int, Device> devices;
    /// A snapshot does not say. Only XPU's settings differ from CUDA's, but a trace of the same run may tell
    /// more.
    DeviceKind accelerator = DeviceKind::Cuda;
    std::vector<Annotation> annotations;
    std::optional<AllocatorSettings> settings;
};

} // namespace vramscope::snapshot
