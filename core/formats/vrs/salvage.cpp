#include "core/formats/vrs/salvage.h"

#include "core/base/notice_codes.h"
#include "core/torch/memory_state.h"

namespace vramscope::vrs {

Salvage::Salvage(Store& store) : store_(store), recording_(store.current()) {
    forEachTable([this]<class Row>(TableOf<Row>) {
        recording_.forEachPartOf<Row>([this](MemorySpace space, const auto& rows) {
            tallies_[tableKey<Row>(space)] = {.next = rows.size(),
                                              .lastTime = rows.empty() ? 0 : extentOf(rows.back()).start};
            copier_.mapOf<Row>(space).add(
                0, 0, std::is_same_v<Row, Module> ? recording_.modules.size() : rows.size());
        });
    });
}

void Salvage::markDamage(const ChunkHeader& claim) {
    withTableOf(claim, [&]<class Row>(TableOf<Row>, MemorySpace space) {
        if (!space.isValid()) return;
        Tally& tally = tallies_[tableKey<Row>(space)];
        if (claim.firstRow <= tally.next && claim.rows <= kMaxChunkRows)
            tally.claimedEnd = std::max(tally.claimedEnd, claim.firstRow + claim.rows);
    });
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

StringId Salvage::lostName() {
    if (!lostName_) lostName_ = store_.add(std::string("(lost)"));
    return lostName_;
}

ModuleId Salvage::lostModule(ModuleId lost) {
    const ModuleId id(recording_.modules.size());
    store_.add(Module{id, lostName()});
    copier_.mapOf<Module>().add(lost.index(), id.index());
    return id;
}

TrackKind Salvage::trackKindOf(const Slice& slice) {
    constexpr std::array kTracks{TrackKind::Operators, TrackKind::Operators, TrackKind::Ranges,
                                 TrackKind::Modules,   TrackKind::Modules,   TrackKind::Runtime,
                                 TrackKind::Python};
    return kTracks[static_cast<std::size_t>(slice.kind) % kTracks.size()];
}

TrackId Salvage::lostTrack(TrackId lost, TrackKind kind) {
    TrackId& id = lostTracks_[{lost, kind}];
    const auto& devices = recording_.metadata.devices;
    const auto gpu =
        std::find_if(devices.begin(), devices.end(), [](const auto& each) { return !each.first.isHost(); });
    if (!id)
        id = store_.add(Track{kind, lostName(),
                              kind != TrackKind::Stream ? kCpu
                              : gpu != devices.end()    ? gpu->first
                                                        : cuda(0)});
    return id;
}

void Salvage::endSlice(const SliceEnd& end) {
    try {
        if (const SliceId slice = copier_.mapOf<Slice>().find(end.slice)) store_.endSlice(slice, end.end);
    } catch (const InvalidRow&) {
        ++refused_;
    }
}

void Salvage::doubtLiveBlocks(MemorySpace space) {
    const auto found = recording_.memory.find(space);
    if (found == recording_.memory.end()) return;
    const SpaceMemory& memory = found->second;
    for (const MemoryEventId id : blocksAliveAt(memory, memory.events.size()))
        doubtfulBlocks_[space][memory.events[id].address] = id;
}

// A block that another takes the place of must have been freed among the lost events.
void Salvage::endBlocksUnder(MemorySpace space, const MemoryEvent& block) {
    std::map<std::uint64_t, MemoryEventId>& doubtful = doubtfulBlocks_[space];
    for (auto next = doubtful.lower_bound(block.address + block.size); next != doubtful.begin();) {
        const SpaceMemory& memory = recording_.memory.at(space);
        const MemoryEventId origin = std::prev(next)->second;
        const MemoryEvent old = memory.events[origin];
        if (old.address + old.size <= block.address) return;
        next = doubtful.erase(std::prev(next));
        if (memory.endOf(origin)) continue;
        store_.add(space, MemoryEvent{.time = block.time,
                                      .address = old.address,
                                      .size = old.size,
                                      .requested = old.requested,
                                      .stream = old.stream,
                                      .totals = block.totals,
                                      .origin = origin,
                                      .action = MemoryAction::Vanished});
    }
}

std::vector<Notice> Salvage::finish() {
    std::int64_t cutShort = 0;
    for (const auto& [slice, time] : doubtfulSlices_) {
        if (recording_.slices[slice].end.get() != kNever) continue;
        store_.endSlice(slice, time);
        ++cutShort;
    }
    Notice missing{"salvage_missing"}; // Pairs of a count and a noun.
    forEachTable([&]<class Row>(TableOf<Row>) {
        std::uint64_t lost = 0;
        for (const auto& [key, tally] : tallies_) {
            if (key.place != TableOf<Row>::kPlace) continue;
            lost += tally.lost + std::max(tally.claimedEnd, tally.next) - tally.next;
            if (TableOf<Row>::kHoldsEvents && tally.claimedEnd > tally.next)
                addGap({tally.lastTime, recording_.range.end});
        }
        if (lost > 0)
            missing.arguments.insert(missing.arguments.end(),
                                     {static_cast<std::int64_t>(lost), std::string(kTableOf<Row>.noun)});
    });
    if (cutShort > 0) missing.arguments.insert(missing.arguments.end(), {cutShort, "call's end"});
    Metadata& metadata = store_.metadata();
    metadata.hasOperators |= recording_.operatorCount() > 0;
    metadata.hasKernels |= !recording_.gpuWork.empty();

    std::vector<Notice> notices{missing.arguments.empty() ? Notice{"salvage_unknown"} : missing};
    if (refused_ > 0) notices.push_back({"salvage_refused", {refused_}});
    if (lostTime_) notices.push_back({"salvage_gaps", {lostTime_->start, lostTime_->end}});
    return notices;
}

} // namespace vramscope::vrs
