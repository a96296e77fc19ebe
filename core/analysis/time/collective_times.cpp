#include "core/analysis/time/collective_times.h"

#include <numeric>
#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/time/cpu_waits.h"
#include "core/base/hash_map.h"
#include "core/base/text.h"
#include "core/torch/collectives.h"

namespace vramscope {
namespace {

/// The flight recorder notes a collective just before NCCL launches its kernel.
constexpr Duration kFromNoteToLaunch = 5 * kMillisecond;

CollectiveKey keyOfCall(const Recording& recording, const Collective& call) {
    const ProcessGroup& group = recording.processGroups[call.group];
    return {std::string(withoutBackend(recording.text(call.name))), std::string(recording.text(group.name)),
            call.bytes, group.size};
}

/// Those that are timed, and those that only say when they were called.
std::multimap<Timestamp, const Collective*> addTimedCalls(const Recording& recording, TimeRange range,
                                                          CollectiveCalls& calls) {
    std::multimap<Timestamp, const Collective*> notes;
    for (const Collective& call : recording.collectives) {
        if (recording.processGroups[call.group].space.process != 0 || !range.contains(call.range.start))
            continue;
        if (call.range.duration() > 0) {
            calls[keyOfCall(recording, call)].push_back(call.range);
        } else if (call.range.start > 0 && !recording.text(call.name).starts_with("gloo:")) {
            notes.emplace(call.range.start, &call);
        }
    }
    return notes;
}

void addKernels(const Recording& recording, TimeRange range,
                const std::multimap<Timestamp, const Collective*>& notes, CollectiveCalls& calls) {
    std::set<Timestamp> named; // A trace's rows have their kernels' times.
    for (const Collective& call : recording.collectives) {
        if (call.calledAt == 0) named.insert(call.range.start);
    }
    HashMap<std::uint64_t, std::string> names;
    std::set<const Collective*> taken;
    for (const GpuWork& work : recording.gpuWork) {
        if (!range.contains(work.start) || recording.tracks[work.track].space.process != 0) continue;
        const auto [name, isNew] = names.try_emplace(work.name.raw());
        if (isNew && isCommunication(recording.text(work.name)))
            name.value() = shortKernelName(recording.text(work.name));
        if (name->second.empty() || named.contains(work.start)) continue;
        const auto next = notes.upper_bound(work.launched);
        const bool hasNote = next != notes.begin() &&
                             work.launched - std::prev(next)->first < kFromNoteToLaunch &&
                             taken.insert(std::prev(next)->second).second;
        calls[hasNote ? keyOfCall(recording, *std::prev(next)->second) : CollectiveKey{name->second}]
            .push_back({work.start, work.end});
    }
}

} // namespace

CollectiveCalls collectiveCallsOf(const Recording& recording, TimeRange range) {
    CollectiveCalls calls;
    const auto notes = addTimedCalls(recording, range, calls);
    if (calls.empty() && recording.metadata.worldSize > 1) {
        for (std::size_t i = recording.slicesBefore(range.start), end = recording.slicesBefore(range.end);
             i < end; ++i) {
            const Slice& slice = recording.slices[i];
            if (slice.kind == SliceKind::Range && recording.tracks[slice.track].space.process == 0 &&
                waitKindOf(recording.text(slice.name)) == WaitKind::Collective)
                calls[{std::string(withoutBackend(recording.text(slice.name)))}].push_back(
                    recording.rangeOf(SliceId(i)));
        }
    }
    addKernels(recording, range, notes, calls);
    for (auto& [key, times] : calls) std::ranges::sort(times, {}, &TimeRange::start);
    return calls;
}

std::optional<double> CollectiveTime::busBandwidth() const {
    const auto factor = busFactorOf(collectiveKindOf(key.name), key.groupSize);
    if (!factor || key.bytes <= 0 || transfer <= 0) return std::nullopt;
    return *factor * static_cast<double>(key.bytes) * static_cast<double>(calls) * kSecond /
           static_cast<double>(transfer);
}

std::vector<CollectiveTime> collectiveTimesOf(const std::vector<const CollectiveCalls*>& ranks) {
    std::map<CollectiveKey, std::vector<const std::vector<TimeRange>*>> byKey;
    for (const CollectiveCalls* rank : ranks) {
        for (const auto& [key, times] : *rank) byKey[key].push_back(&times);
    }
    std::vector<CollectiveTime> result;
    for (const auto& [key, lists] : byKey) {
        CollectiveTime& row = result.emplace_back(CollectiveTime{key, std::ssize(*lists[0])});
        // Without sizes and groups, only a call that all ranks have made is known to be the same one.
        const bool areAll =
            lists.size() > 1 &&
            std::ssize(lists) == (key.groupSize != kUnknown ? key.groupSize : std::ssize(ranks));
        row.isFromAllRanks = areAll && std::ranges::all_of(lists, [&](const auto* times) {
                                 return times->size() == lists[0]->size();
                             });
        std::vector<Duration> quickest(row.isFromAllRanks ? lists[0]->size() : 1, kNever);
        std::int64_t calls = 0;
        for (const std::vector<TimeRange>* times : lists) {
            for (std::size_t i = 0; i < times->size(); ++i, ++calls) {
                const Duration length = (*times)[i].duration();
                row.time += length;
                quickest[i % quickest.size()] = std::min(quickest[i % quickest.size()], length);
                if (length > row.longest.duration()) row.longest = (*times)[i];
            }
        }
        row.time /= std::ssize(lists);
        row.calls = calls / std::ssize(lists);
        if (row.isFromAllRanks) {
            row.transfer = std::accumulate(quickest.begin(), quickest.end(), Duration{0});
        } else if (key.bytes != kUnknown && calls > 1) {
            row.transfer = quickest[0] * row.calls;
        }
    }
    std::ranges::stable_sort(result, std::greater<>(), &CollectiveTime::time);
    return result;
}

} // namespace vramscope
