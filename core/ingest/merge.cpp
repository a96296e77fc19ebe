#include "core/ingest/merge.h"

#include "core/base/hash_map.h"
#include "core/base/text.h"
#include "core/store/store.h"

namespace vramscope {
namespace {

/// So that each rank's threads and GPUs stay apart, and in order.
constexpr int kDevicesPerRank = 16;
constexpr std::int64_t kThreadsPerRank = std::int64_t{1} << 40;

/// Where one recording's rows went.
struct Part {
    const Recording& source;
    Duration shift = 0;
    std::uint32_t stacks = 0, modules = 0, tracks = 0;
    std::vector<StringId> strings;
    std::vector<SliceId> slices;

    template <class Row>
    static Id<Row> moved(Id<Row> id, std::uint32_t offset) {
        return id ? Id<Row>(id.index() + offset) : id;
    }
    SliceId moved(SliceId id) const { return id ? slices[id.index()] : id; }
    StringId moved(StringId id) const { return id ? strings[id.index()] : id; }
    TimeRange moved(TimeRange range) const { return {range.start + shift, range.end + shift}; }
};

/// Equal names become one, so that tables have one row for them.
void copySymbols(Store& store, HashMap<std::string_view, StringId>& strings, Part& part,
                 const std::string& name, int place) {
    const Recording& target = store.current();

    part.stacks = target.stacks.size();
    part.modules = target.modules.size();
    part.tracks = target.tracks.size();
    const auto text = [&part](StringId id) { return part.moved(id); };
    for (const std::string& string : part.source.strings) {
        StringId& id = strings[string];
        if (!id) id = store.add(string);
        part.strings.push_back(id);
    }
    for (const StackNode& node : part.source.stacks)
        store.add(StackNode{Part::moved(node.parent, part.stacks), text(node.file), text(node.function),
                            node.line});
    for (const Module& module : part.source.modules)
        store.add(Module{Part::moved(module.id, part.modules), text(module.className), text(module.path),
                         text(module.rootClassName)});
    for (Track track : part.source.tracks) {
        const bool isStream = track.kind == TrackKind::Stream;
        track.name = store.add(isStream ? name : name + " " + std::string(part.source.text(track.name)));
        if (isStream) track.device += place * kDevicesPerRank;
        if (!isStream) track.number = track.number % kThreadsPerRank + place * kThreadsPerRank;
        store.add(track);
    }
}

void copySlices(Store& store, std::vector<Part>& parts) {
    for (;;) {
        Part* first = nullptr;
        const auto nextStart = [](const Part& part) {
            return part.source.slices[part.slices.size()].start + part.shift;
        };
        for (Part& part : parts) {
            if (part.slices.size() < part.source.slices.size() &&
                (first == nullptr || nextStart(part) < nextStart(*first)))
                first = &part;
        }
        if (first == nullptr) return;
        const SliceId id(first->slices.size());
        Slice slice = first->source.slices[id];
        slice.start += first->shift;
        slice.name = first->moved(slice.name);
        slice.inputs = first->moved(slice.inputs);
        slice.track = Part::moved(slice.track, first->tracks);
        slice.module = Part::moved(slice.module, first->modules);
        slice.stack = Part::moved(slice.stack, first->stacks);
        for (SliceId* link : {&slice.parent, &slice.moduleCall, &slice.forward}) *link = first->moved(*link);
        store.endSlice(first->slices.emplace_back(store.add(slice)),
                       first->moved(first->source.rangeOf(id)).end);
    }
}

void copyGpuWork(Store& store, const Part& part) {
    for (GpuWork work : part.source.gpuWork) {
        work.start += part.shift;
        work.end += part.shift;
        if (work.launched != kUnknown) work.launched += part.shift;
        work.name = part.moved(work.name);
        work.track = Part::moved(work.track, part.tracks);
        work.stack = Part::moved(work.stack, part.stacks);
        work.op = part.moved(work.op);
        store.add(work);
    }
}

void copyStepsAndMemory(Store& store, const Part& part) {
    for (const Step& step : part.source.stepCandidates)
        store.add(Step{part.moved(step.range), step.kind, step.isWhole});
    for (const Phase& phase : part.source.phases) store.add(Phase{part.moved(phase.range), phase.kind});
    for (const auto& [device, memory] : part.source.memory) {
        for (MemoryEvent event : memory.events) {
            event.time += part.shift;
            event.op = part.moved(event.op);
            store.add(device, event);
        }
    }
}

} // namespace

RecordingPtr mergeRanks(const std::vector<std::pair<std::string, RecordingPtr>>& ranks) {
    constexpr Duration kFurthestApart = 3600 * kSecond;
    Timestamp earliest = kNever;
    Timestamp latest = 0;
    for (const auto& [name, recording] : ranks) {
        earliest = std::min(earliest, recording->metadata.startUnixNs.value_or(0));
        latest = std::max(latest, recording->metadata.startUnixNs.value_or(kNever));
    }
    const bool hasClocks = earliest > 0 && latest - earliest < kFurthestApart;
    Store store;
    HashMap<std::string_view, StringId> strings;
    std::vector<Part> parts;
    std::vector<std::string> names;
    for (const auto& [name, recording] : ranks) {
        Part& part =
            parts.emplace_back(Part{*recording, hasClocks ? *recording->metadata.startUnixNs - earliest : 0});
        copySymbols(store, strings, part, name, static_cast<int>(names.size()));
        names.push_back(name);
    }
    copySlices(store, parts);
    for (const Part& part : parts) copyGpuWork(store, part);
    copyStepsAndMemory(store, parts[0]);

    Metadata& metadata = store.metadata() = parts[0].source.metadata;
    metadata.sourceName = joined(names, " + ");
    metadata.command.clear();
    metadata.pid = metadata.rank = std::nullopt;
    if (hasClocks) metadata.startUnixNs = earliest;
    metadata.notices[notice::kRanks] =
        std::string(hasClocks ? "The ranks are placed by their machines' clocks, which may differ."
                              : "The files share no clock, so the ranks are shown as starting together.") +
        " Steps and memory are those of " + names[0] +
        ". Operators, kernels and modules are summed over the ranks.";
    return store.snapshot();
}

} // namespace vramscope
