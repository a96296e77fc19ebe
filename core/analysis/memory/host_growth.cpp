#include "core/analysis/memory/host_growth.h"

#include "core/analysis/query/sampling.h"

namespace vramscope {
namespace {

constexpr std::size_t kStretches = 6, kStepsInStretch = 3, kSamplesInStretch = 3;
constexpr std::size_t kWarmUpSteps = 3;
/// A few of Python's arenas, which come a megabyte at a time.
constexpr std::int64_t kLeastBytes = 4 << 20;
/// Workers are several, and their memory swings with the batches that they prepare.
constexpr std::int64_t kLeastBytesOfWorkers = 32 << 20;
/// A stretch has risen if it has this share of an even rise.
constexpr std::int64_t kRiseOneIn = 3;
/// Beside tensors that pile up, the holes between them grow too.
constexpr std::int64_t kMostHolesPerTensorByte = 4;
/// Tensors that grow by less than this share of it do not explain it.
constexpr std::int64_t kLeastTensorsOneIn = 200;

struct Floor {
    std::int64_t anonymous = INT64_MAX, tensors = 0;
};

std::optional<Floor> floorIn(const SpaceMemory& memory, TimeRange range, bool ofWorkers) {
    const auto before = [&memory](Timestamp time) {
        return memory.resident.partitionPoint([time](const HostUsage& sample) { return sample.time < time; });
    };
    const std::size_t first = before(range.start);
    const std::size_t last = before(range.end);
    if (last - first < kSamplesInStretch) return std::nullopt;
    Floor floor;
    for (std::size_t i = first; i < last; ++i)
        floor.anonymous =
            std::min(floor.anonymous, ofWorkers ? memory.resident[i].workers : memory.resident[i].anonymous);
    if (ofWorkers) return floor;
    const std::size_t begin = memory.eventsBefore(range.start);
    const std::size_t end = memory.eventsBefore(range.end);
    floor.tensors = begin < end ? memory.pyramid.extent(memory.events, begin, end).low.allocated
                                : memory.totalsAt(range.start).allocated;
    return floor;
}

std::optional<HostGrowth> growthOf(const Recording& recording, const SpaceMemory& memory, bool ofWorkers) {
    const auto steps = static_cast<std::size_t>(stepsDoneAt(recording));
    if (memory.resident.empty() || !recording.hasStepsFor(memory.space) ||
        steps < kWarmUpSteps + kStretches * kStepsInStretch)
        return std::nullopt;
    const std::size_t length = (steps - kWarmUpSteps) / kStretches;
    const auto timeAfter = [&recording](std::size_t count) {
        return timeOfSteps(recording, static_cast<std::int64_t>(count));
    };
    std::vector<Floor> floors;
    for (std::size_t first = steps - kStretches * length; first < steps; first += length) {
        const auto floor = floorIn(memory, {timeAfter(first), timeAfter(first + length)}, ofWorkers);
        if (!floor) return std::nullopt;
        floors.push_back(*floor);
    }
    const auto riseBetween = [&floors](std::size_t from, std::size_t to) {
        return floors[to].anonymous - floors[from].anonymous -
               std::max<std::int64_t>(0, floors[to].tensors - floors[from].tensors);
    };
    constexpr std::int64_t kRises = kStretches - 1;
    const std::int64_t bytes = riseBetween(0, kRises);
    if (bytes <= 0) return std::nullopt;
    const std::int64_t tensors = std::max<std::int64_t>(0, floors.back().tensors - floors[0].tensors);
    bool isSteady = bytes >= (ofWorkers ? kLeastBytesOfWorkers : kLeastBytes) &&
                    bytes / kMostHolesPerTensorByte >= tensors;
    for (std::size_t i = 1; i < kStretches; ++i)
        isSteady = isSteady && riseBetween(i - 1, i) >= bytes / kRises / kRiseOneIn;
    const HostUsage last = memory.resident.back();
    return HostGrowth{bytes, static_cast<std::int64_t>(length) * kRises,
                      ofWorkers ? std::max(last.workers, floors.back().anonymous) : last.resident, isSteady,
                      tensors >= bytes / kLeastTensorsOneIn};
}

} // namespace

std::optional<HostGrowth> hostGrowthOf(const Recording& recording, const SpaceMemory& memory) {
    return growthOf(recording, memory, false);
}

std::optional<HostGrowth> workersGrowthOf(const Recording& recording, const SpaceMemory& memory) {
    return growthOf(recording, memory, true);
}

} // namespace vramscope
