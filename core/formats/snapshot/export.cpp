#include "core/formats/snapshot/export.h"

#include "core/base/error.h"
#include "core/formats/pickle/writer.h"
#include "core/formats/snapshot/vocabulary.h"
#include "core/torch/memory_state.h"

namespace vramscope::snapshot {
namespace {

std::int64_t requestOf(const MemoryEvent& event) {
    return std::min(event.requestedOrSize(), event.size);
}

/// A block in no segment gets its own.
std::vector<Segment> finalSegmentsOf(const SpaceMemory& memory) {
    Layout layout = layoutAt(memory, memory.events.size());
    for (const Segment::Block& block : layout.strays)
        layout.segments.push_back({memory.events[block.origin], {block}});
    return std::move(layout.segments);
}

class SnapshotExporter {
public:
    SnapshotExporter(const Recording& recording, Output& output, Progress& progress)
        : recording_(recording), out_(output), progress_(progress) {}

    /// `slots` gives the memory for each of PyTorch's device numbers.
    void write(const std::map<int, const SpaceMemory*>& slots) {
        out_.beginDict();
        out_.write("device_traces");
        out_.beginList();
        for (int slot = 0; slot <= (slots.empty() ? 0 : slots.rbegin()->first); ++slot) {
            out_.beginList();
            if (slots.contains(slot)) writeHistory(*slots.at(slot));
            out_.endList();
        }
        out_.endList();
        out_.write("segments");
        out_.beginList();
        for (const auto& [slot, memory] : slots) {
            for (const Segment& segment : finalSegmentsOf(*memory)) writeSegment(slot, *memory, segment);
        }
        out_.endList();
        if (recording_.metadata.allocator) writeSettings(*recording_.metadata.allocator);
        writeAnnotations();
        out_.endDict();
        out_.finish();
    }

private:
    void writeTime(Timestamp time) {
        if (recording_.metadata.hasTime)
            out_.item("time_us",
                      recording_.metadata.startUnixNs.value_or(0) / kMicrosecond + time / kMicrosecond);
    }

    void writeFrame(const StackNode& node) {
        const std::pair key(std::uint64_t{node.file.raw()} << 32 | node.function.raw(), node.line);
        if (const auto known = frames_.find(key); known != frames_.end()) return out_.repeat(known->second);
        out_.beginDict();
        out_.item("name", recording_.text(node.function));
        out_.item("filename", recording_.text(node.file));
        out_.item("line", node.line);
        out_.endDict();
        frames_[key] = out_.remember();
    }

    void writeFrames(StackId stack) {
        out_.write("frames");
        if (const auto known = stacks_.find(stack.raw()); known != stacks_.end())
            return out_.repeat(known->second);
        out_.beginList();
        for (StackId node = stack; node; node = recording_.stacks[node].parent)
            writeFrame(recording_.stacks[node]);
        out_.endList();
        stacks_[stack.raw()] = out_.remember();
    }

    void writePool(std::string_view key, std::size_t pool) {
        const std::vector<PoolId>& pools = recording_.metadata.pools;
        const PoolId id = pool > 0 && pool <= pools.size() ? pools[pool - 1] : PoolId();
        out_.write(key);
        out_.writePair(id[0], id[1]);
    }

    void writeEvent(const MemoryEvent& event, MemoryAction action) {
        const auto* name = std::find_if(kActionNames.begin(), kActionNames.end(),
                                        [action](const auto& entry) { return entry.second == action; });
        if (name == kActionNames.end()) return;
        out_.beginDict();
        out_.item("action", name->first);
        out_.write(action == MemoryAction::OutOfMemory ? "device_free" : "addr");
        out_.writeUnsigned(event.address);
        out_.item("size", action == MemoryAction::SegmentAlloc || action == MemoryAction::SegmentFree
                              ? event.size
                              : requestOf(event));
        out_.write("stream");
        out_.writeUnsigned(event.stream);
        writeTime(event.time);
        if (event.pool != 0) writePool("pool_id", event.pool);
        writeFrames(event.stack);
        out_.endDict();
    }

    /// The first baseline is implied by the final state. What a later one finds must appear as an event.
    void writeHistory(const SpaceMemory& memory) {
        const bool makesUpSegments = !knowsSegments(memory);
        bool hasBegun = false;
        for (std::size_t i = 0; i < memory.events.size(); ++i) {
            progress_.tick(i);
            const MemoryEvent& event = memory.events[i];
            hasBegun |= event.action <= MemoryAction::SegmentUnmap;
            if (event.makesBlock()) {
                if (hasBegun && makesUpSegments) writeEvent(event, MemoryAction::SegmentAlloc);
                if (hasBegun) writeEvent(event, MemoryAction::Alloc);
            } else if (event.action == MemoryAction::Free || event.action == MemoryAction::Vanished) {
                writeEvent(event, MemoryAction::FreeRequested);
                writeEvent(event, MemoryAction::FreeCompleted);
                if (makesUpSegments) writeEvent(event, MemoryAction::SegmentFree);
            } else {
                writeEvent(event, event.action);
            }
        }
    }

    void writeBlock(const MemoryEvent& block, std::string_view state) {
        out_.beginDict();
        out_.write("address");
        out_.writeUnsigned(block.address);
        out_.item("size", block.size);
        out_.item("requested_size", requestOf(block));
        out_.item("state", state);
        writeFrames(block.stack);
        out_.endDict();
    }

    void writeSegment(int device, const SpaceMemory& memory, const Segment& segment) {
        out_.beginDict();
        out_.write("blocks");
        out_.beginList();
        MemoryTotals totals{0, 0, 0, 0};
        segment.forEachPart([&](std::uint64_t address, std::int64_t size, const Segment::Block* block) {
            if (block == nullptr)
                return writeBlock({.address = address, .size = size, .requested = 0}, "inactive");
            writeBlock(memory.events[block->origin],
                       block->isPending ? "active_pending_free" : "active_allocated");
            totals.allocated += block->isPending ? 0 : size;
            totals.active += size;
            totals.requested += requestOf(memory.events[block->origin]);
        });
        out_.endList();
        out_.item("device", device);
        out_.write("address");
        out_.writeUnsigned(segment.row.address);
        out_.item("total_size", segment.row.size);
        out_.item("allocated_size", totals.allocated);
        out_.item("active_size", totals.active);
        out_.item("requested_size", totals.requested);
        out_.write("stream");
        out_.writeUnsigned(segment.row.stream);
        out_.item("segment_type", segment.isSmall() ? "small" : "large");
        writePool("segment_pool_id", segment.row.pool);
        out_.write("is_expandable");
        out_.writeBool(segment.isExpandable());
        writeFrames(segment.row.stack);
        out_.endDict();
    }

    void writeSettings(const AllocatorSettings& settings) {
        out_.write("allocator_settings");
        out_.beginDict();
        out_.item("PYTORCH_CUDA_ALLOC_CONF", settings.text);
        out_.item("max_split_size", settings.maxSplitSize.value_or(-1));
        out_.write("garbage_collection_threshold");
        out_.writeFloat(settings.garbageCollectionThreshold);
        out_.write("expandable_segments");
        out_.writeBool(settings.expandableSegments);
        out_.write("roundup_power2_divisions");
        out_.beginDict();
        for (std::size_t i = 0; i < intervalNames_.size(); ++i)
            out_.item(intervalNames_[i] = std::to_string(1 << i), settings.roundupDivisions[i]);
        out_.endDict();
        out_.endDict();
    }

    void writeAnnotations() {
        std::vector<std::tuple<Timestamp, std::size_t, bool>> edges; // The flag marks an end.
        for (std::size_t i = 0; i < recording_.slices.size() && recording_.metadata.hasTime; ++i) {
            if (recording_.slices[i].kind != SliceKind::Range) continue;
            edges.emplace_back(recording_.rangeOf(SliceId(i)).start, i, false);
            edges.emplace_back(recording_.rangeOf(SliceId(i)).end, i, true);
        }
        std::sort(edges.begin(), edges.end());
        out_.write("external_annotations");
        out_.beginList();
        for (const auto& [time, slice, isEnd] : edges) {
            out_.beginDict();
            out_.item("stage", isEnd ? "END" : "START");
            out_.item("name", recording_.text(recording_.slices[slice].name));
            out_.item("device", 0);
            writeTime(time);
            out_.endDict();
        }
        out_.endList();
    }

    const Recording& recording_;
    std::array<std::string, AllocatorSettings::kIntervals> intervalNames_; // Must outlive `out_`.
    pickle::Writer out_;
    Progress& progress_;
    HashMap<std::pair<std::uint64_t, std::int32_t>, std::uint32_t> frames_;
    HashMap<std::uint64_t, std::uint32_t> stacks_;
};

} // namespace

std::vector<std::string> save(const Recording& recording, const std::string& path, Progress& progress) {
    if (!recording.metadata.hasMemory || !recording.metadata.hasLifetimes) {
        throw Error("Cannot write " + path +
                    ": a snapshot lists memory blocks by address, and this recording has none. "
                    "Convert it to .vrs, .json or .csv.");
    }
    std::vector<std::string> notes;
    std::map<int, const SpaceMemory*> slots;
    for (const auto& [device, memory] : recording.memory) {
        if (device.isHost() || device.allocator != Allocator::Torch || memory.events.empty()) continue;
        if (device != accelerator(device.kind, device.index) || !slots.emplace(device.index, &memory).second)
            notes.push_back("A snapshot has no place for " + spaceKey(device) + ", which is left out.");
    }
    if (slots.empty() && recording.memory.contains(kCpu)) {
        slots[0] = &recording.memory.at(kCpu);
        notes.emplace_back("The recording has only CPU memory, which the snapshot gives as device 0.");
    }
    if (std::any_of(slots.begin(), slots.end(),
                    [](const auto& slot) { return !knowsSegments(*slot.second); })) {
        notes.emplace_back(
            "The recording does not list segments, so the snapshot gives each known block one of its own. "
            "Its reserved bytes are not the job's, and blocks that the recording never saw are missing.");
    }
    Output output(path);
    SnapshotExporter(recording, output, progress).write(slots);
    output.finish();
    return notes;
}

} // namespace vramscope::snapshot
