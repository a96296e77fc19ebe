#include "core/analysis/query/overview.h"

#include "core/base/median.h"

namespace vramscope {

std::optional<MemorySpace> mainSpace(const Recording& recording) {
    const auto weightOf = [](const SpaceMemory& memory) {
        return std::tuple(!memory.space.isHost(), memory.space.allocator == Allocator::Torch,
                          memory.peak.allocated);
    };
    std::optional<MemorySpace> best;
    for (const auto& [space, memory] : recording.memory) {
        if (memory.events.empty()) continue;
        if (!best || weightOf(memory) > weightOf(recording.memory.at(*best))) best = space;
    }
    return best;
}

std::optional<std::int64_t> bytesOutsideTorch(const SpaceMemory& memory, Timestamp time) {
    const std::size_t count =
        memory.usage.partitionPoint([time](const DeviceUsage& usage) { return usage.time <= time; });
    if (count == 0) return std::nullopt;
    const DeviceUsage& usage = memory.usage[count - 1];
    const std::int64_t reserved = memory.totalsAt(usage.time).reserved;
    return reserved == kUnknown || reserved > usage.used ? std::nullopt
                                                         : std::optional(usage.used - reserved);
}

std::optional<std::int64_t> typicalBytesOutsideTorch(const SpaceMemory& memory) {
    constexpr std::size_t kMostSamples = 1000; // Each may read a page of events, and a median needs no more.
    std::vector<std::int64_t> samples;
    for (std::size_t i = 0; i < memory.usage.size(); i += 1 + memory.usage.size() / kMostSamples) {
        if (const auto bytes = bytesOutsideTorch(memory, memory.usage[i].time)) samples.push_back(*bytes);
    }
    if (samples.empty()) return std::nullopt;
    return upperMedian(std::move(samples));
}

TimeRange latestPartOf(const Recording& recording, TimeRange range, std::size_t most) {
    if (recording.eventCount() <= most) return range;
    // Events are counted to the nearest page, so that no row has to be read.
    const auto countBefore = [&recording](Timestamp time) {
        std::size_t count = recording.sliceIndex.pagesBefore(time) * kPageRows;
        for (const auto& [space, memory] : recording.memory)
            count += memory.pyramid.pagesBefore(time) * kPageRows;
        for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
            if (recording.tracks[track].kind != TrackKind::Stream) continue;
            for (const Lane& lane : recording.lanes[track]) count += lane.roughCountBefore(time);
        }
        return count;
    };
    const std::size_t atEnd = countBefore(range.end);
    range.start += static_cast<Duration>(firstIndexWhereNot(0, range.duration(), [&](std::size_t skipped) {
        return countBefore(range.start + static_cast<Duration>(skipped)) + most < atEnd;
    }));
    return range;
}

} // namespace vramscope
