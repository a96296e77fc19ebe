#include "core/formats/vrs/salvage.h"

#include "core/base/text.h"
#include "core/store/memory_state.h"

namespace vramscope::vrs {
namespace {

constexpr std::array<std::pair<ChunkType, const char*>, 12> kNouns{{{ChunkType::Slices, "call"},
                                                                    {ChunkType::GpuWork, "GPU event"},
                                                                    {ChunkType::Memory, "memory event"},
                                                                    {ChunkType::Steps, "step"},
                                                                    {ChunkType::Phases, "phase"},
                                                                    {ChunkType::Strings, "name"},
                                                                    {ChunkType::Stacks, "stack frame"},
                                                                    {ChunkType::Modules, "module name"},
                                                                    {ChunkType::Tracks, "track name"},
                                                                    {ChunkType::Usage, "device sample"},
                                                                    {ChunkType::Gaps, "gap"},
                                                                    {ChunkType::Markers, "marker"}}};

TrackKind trackFor(const Slice& slice) {
    constexpr std::array kTracks{TrackKind::Operators, TrackKind::Operators, TrackKind::Ranges,
                                 TrackKind::Modules,   TrackKind::Modules,   TrackKind::Runtime,
                                 TrackKind::Python};
    return kTracks[static_cast<std::size_t>(slice.kind) % kTracks.size()];
}

} // namespace

std::optional<std::size_t> rowsIn(const Recording& recording, ChunkType type, int device) {
    const auto memory = recording.memory.find(device);
    switch (type) {
    case ChunkType::Strings:
        return recording.strings.size();
    case ChunkType::Stacks:
        return recording.stacks.size();
    case ChunkType::Modules:
        return recording.moduleUpdates.size();
    case ChunkType::Tracks:
        return recording.tracks.size();
    case ChunkType::Slices:
        return recording.slices.size();
    case ChunkType::GpuWork:
        return recording.gpuWork.size();
    case ChunkType::Memory:
        return memory != recording.memory.end() ? memory->second.events.size() : 0;
    case ChunkType::Usage:
        return memory != recording.memory.end() ? memory->second.usage.size() : 0;
    case ChunkType::Steps:
        return recording.stepCandidates.size();
    case ChunkType::Phases:
        return recording.phases.size();
    case ChunkType::Gaps:
        return recording.gaps.size();
    case ChunkType::Markers:
        return recording.markers.size();
    default:
        return std::nullopt;
    }
}

template <class Row>
Id<Row> Salvage::Table::find(Id<Row> inFile) const {
    const auto run = std::partition_point(runs.begin(), runs.end(), [inFile](const Run& each) {
        return each.inFile + each.count <= inFile.index();
    });
    return inFile && run != runs.end() && run->inFile <= inFile.index()
               ? Id<Row>(run->inStore + inFile.index() - run->inFile)
               : Id<Row>();
}

Salvage::Salvage(Store& store) : store_(store), recording_(store.current()) {
    const auto begin = [this](ChunkType type, int device) {
        Table& table = tableOf(type, device);
        table.next = *rowsIn(recording_, type, device);
        table.runs.assign(1, {0, 0, table.next});
    };
    for (const auto& [type, noun] : kNouns) begin(type, 0);
    for (const auto& [device, memory] : recording_.memory) {
        begin(ChunkType::Memory, device);
        begin(ChunkType::Usage, device);
        if (!memory.events.empty()) tableOf(ChunkType::Memory, device).lastTime = memory.events.back().time;
    }
    if (!recording_.slices.empty()) tableOf(ChunkType::Slices).lastTime = recording_.slices.back().start;
    if (!recording_.gpuWork.empty()) tableOf(ChunkType::GpuWork).lastTime = recording_.gpuWork.back().start;
}

Salvage::Table& Salvage::tableOf(ChunkType type, int device) {
    return tables_[{type, type == ChunkType::Memory || type == ChunkType::Usage ? device : 0}];
}

Salvage::Table* Salvage::tableOf(const ChunkHeader& header) {
    const bool isTable = rowsIn(recording_, header.type, header.device) && header.device >= kCpu &&
                         header.device < Store::kMaxDevices;
    return isTable ? &tableOf(header.type, header.device) : nullptr;
}

void Salvage::markDamage(const ChunkHeader& claim) {
    if (Table* table = tableOf(claim);
        table != nullptr && claim.firstRow <= table->next && claim.rows <= kMaxChunkRows)
        table->claimedEnd = std::max(table->claimedEnd, claim.firstRow + claim.rows);
    for (const std::vector<Lane>& lanes : recording_.lanes) {
        for (const Lane& lane : lanes) {
            if (lane.end() == kNever)
                doubtfulSlices_[SliceId(lane.piece(lane.pieceCount() - 1).lastRow)] = recording_.range.end;
        }
    }
}

void Salvage::addGap(TimeRange range) {
    range = {std::min(range.start, range.end), std::max(range.start, range.end)};
    lostTime_ = lostTime_.value_or(range).united(range);
    store_.add(Gap{range});
}

void Salvage::keep(Place place, std::size_t inStore, std::optional<Timestamp> time) {
    if (place.table == nullptr) return;
    Table& table = *place.table;
    table.lost += place.number - table.next;
    if (time && place.number != table.next) addGap({table.lastTime, *time});
    table.lastTime = time.value_or(0);
    Table::Run* last = table.runs.empty() ? nullptr : &table.runs.back();
    if (last != nullptr && last->inFile + last->count == place.number &&
        (inStore == 0 || last->inStore + last->count == inStore)) {
        ++last->count;
    } else {
        table.runs.push_back({place.number, inStore, 1});
    }
}

StringId Salvage::string(StringId id) {
    const StringId found = tableOf(ChunkType::Strings).find(id);
    return found || !id ? found : lostName();
}

StringId Salvage::lostName() {
    if (!lostName_) lostName_ = store_.add(std::string("(lost)"));
    return lostName_;
}

TrackId Salvage::track(TrackId id, TrackKind kind) {
    if (const TrackId found = tableOf(ChunkType::Tracks).find(id)) return found;
    TrackId& standIn = lostTracks_[{id, kind}];
    const auto& devices = recording_.metadata.devices;
    const int device = kind != TrackKind::Stream                 ? kCpu
                       : devices.lower_bound(0) != devices.end() ? devices.lower_bound(0)->first
                                                                 : 0;
    if (!standIn) standIn = store_.add(Track{kind, lostName(), device});
    return standIn;
}

void Salvage::addModulesBefore(std::size_t index) {
    if (index > 16 * kMaxChunkRows) return;
    while (recording_.modules.size() < index)
        store_.add(Module{ModuleId(recording_.modules.size()), lostName()});
}

void Salvage::add(Place place, std::string& text) {
    keep(place, store_.add(std::move(text)).index());
}

void Salvage::add(Place place, StackNode& node) {
    keep(place, store_
                    .add(StackNode{tableOf(ChunkType::Stacks).find(node.parent), string(node.file),
                                   string(node.function), node.line})
                    .index());
}

void Salvage::add(Place place, Module& module) {
    addModulesBefore(module.id.index());
    store_.add(
        Module{module.id, string(module.className), string(module.path), string(module.rootClassName)});
    keep(place);
}

void Salvage::add(Place place, Track& track) {
    track.name = string(track.name);
    keep(place, store_.add(track).index());
}

void Salvage::add(Place place, StoredSlice& row) {
    Slice& slice = row.slice;
    for (SliceId* link : {&slice.parent, &slice.moduleCall, &slice.forward})
        *link = tableOf(ChunkType::Slices).find(*link);
    slice.name = string(slice.name);
    slice.inputs = tableOf(ChunkType::Strings).find(slice.inputs);
    slice.stack = tableOf(ChunkType::Stacks).find(slice.stack);
    slice.track = track(slice.track, trackFor(slice));
    addModulesBefore(slice.module.raw());
    const SliceId id = store_.add(slice);
    keep(place, id.index(), slice.start);
    if (place.table != nullptr) place.table->next = place.number + 1; // Even if its end is refused.
    if (row.duration != kUnknown) store_.endSlice(id, row.end());
}

void Salvage::add(Place, SliceEnd& end) {
    if (const SliceId slice = tableOf(ChunkType::Slices).find(end.slice)) store_.endSlice(slice, end.end);
}

void Salvage::add(Place place, GpuWork& work) {
    work.name = string(work.name);
    work.track = track(work.track, TrackKind::Stream);
    work.op = tableOf(ChunkType::Slices).find(work.op);
    work.stack = tableOf(ChunkType::Stacks).find(work.stack);
    keep(place, store_.add(work).index(), work.start);
}

// A block that another takes the place of must have been freed among the lost events.
void Salvage::endBlocksUnder(int device, const MemoryEvent& block) {
    std::map<std::uint64_t, MemoryEventId>& doubtful = doubtfulBlocks_[device];
    for (auto next = doubtful.lower_bound(block.address + block.size); next != doubtful.begin();) {
        const DeviceMemory& memory = recording_.memory.at(device);
        const MemoryEventId origin = std::prev(next)->second;
        const MemoryEvent old = memory.events[origin];
        if (old.address + old.size <= block.address) return;
        next = doubtful.erase(std::prev(next));
        if (memory.endOf(origin)) continue;
        store_.add(device, MemoryEvent{.time = block.time,
                                       .address = old.address,
                                       .size = old.size,
                                       .requested = old.requested,
                                       .stream = old.stream,
                                       .totals = block.totals,
                                       .origin = origin,
                                       .action = MemoryAction::Vanished});
    }
}

void Salvage::add(Place place, MemoryEvent& event) {
    if (place.table == nullptr) throw InvalidRow("no such device");
    const auto memory = recording_.memory.find(place.device);
    if (place.number != place.table->next && memory != recording_.memory.end() &&
        std::exchange(place.table->doubtedAt, place.table->next) != place.table->next) {
        for (const MemoryEventId id : blocksAliveAt(memory->second, memory->second.events.size()))
            doubtfulBlocks_[place.device][memory->second.events[id].address] = id;
    }
    event.stack = tableOf(ChunkType::Stacks).find(event.stack);
    event.op = tableOf(ChunkType::Slices).find(event.op);
    event.origin = place.table->find(event.origin);
    keep(place, store_.add(place.device, event).index(), event.time);
    if (event.makesBlock()) endBlocksUnder(place.device, event);
}

void Salvage::add(Place place, DeviceUsage& usage) {
    store_.add(place.device, usage);
    keep(place);
}

void Salvage::add(Place place, Marker& marker) {
    store_.add(Marker{marker.time, string(marker.name)});
    keep(place);
}

void Salvage::add(Place, Clock& clock) {
    store_.extendTo(clock.time);
}

std::string Salvage::finish() {
    std::int64_t cutShort = 0;
    for (const auto& [slice, time] : doubtfulSlices_) {
        if (recording_.slices[slice].end.get() != kNever) continue;
        store_.endSlice(slice, time);
        ++cutShort;
    }
    std::vector<std::string> missing;
    for (const auto& [type, noun] : kNouns) {
        std::uint64_t lost = 0;
        for (const auto& [key, table] : tables_) {
            if (key.first != type) continue;
            lost += table.lost + std::max(table.claimedEnd, table.next) - table.next;
            const bool isTimed =
                type == ChunkType::Slices || type == ChunkType::GpuWork || type == ChunkType::Memory;
            if (isTimed && table.claimedEnd > table.next) addGap({table.lastTime, recording_.range.end});
        }
        if (lost > 0) missing.push_back(formatCount(static_cast<std::int64_t>(lost), noun));
    }
    if (cutShort > 0) missing.push_back("the ends of " + formatCount(cutShort, "call"));
    Metadata& metadata = store_.metadata();
    metadata.hasOperators |= recording_.operatorCount() > 0;
    metadata.hasKernels |= !recording_.gpuWork.empty();

    std::string text =
        missing.empty() ? "What that part held is not known." : "Missing are " + joined(missing, ", ") + ".";
    if (refused_ > 0) text += " Left out " + formatCount(refused_, "impossible row") + ".";
    if (lostTime_) {
        text += " The gaps, between " + formatMoment(lostTime_->start) + " and " +
                formatMoment(lostTime_->end) +
                ", are hatched. Totals over them are too low, and a peak or a block inside one is missing.";
    }
    return text;
}

} // namespace vramscope::vrs
