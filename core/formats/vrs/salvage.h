// Takes in the intact rows that come after damage.
//
// Lost rows are left out, so later ones get other numbers than in the file. A reference to a lost row becomes
// none, or where one is needed, a stand-in called "(lost)".
#pragma once

#include <map>
#include <utility>

#include "core/formats/vrs/layout.h"
#include "core/ingest/row_copier.h"

namespace vramscope::vrs {

class Salvage {
public:
    /// The rows that the store has are the file's first.
    explicit Salvage(Store& store);

    /// `claim` is what the damaged chunk's header says, which may be nonsense.
    void markDamage(const ChunkHeader& claim);

    template <class Row>
    void take(MemorySpace space, std::uint64_t firstRow, std::vector<Row> rows) {
        Tally& tally = tallies_[tableKey<Row>(space)];
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const std::uint64_t number = firstRow + i;
            if (number < tally.next || number >= Store::kMaxRows) continue;
            try {
                add(tally, space, number, std::move(rows[i]));
            } catch (const InvalidRow&) {
                ++refused_;
            }
        }
    }
    void endSlice(const SliceEnd& end);

    /// Says what is missing.
    std::vector<Notice> finish();

private:
    /// Of one table in one space. Its numbers are the file's.
    struct Tally {
        std::uint64_t next = 0, lost = 0;
        std::uint64_t claimedEnd = 0; // By a damaged chunk.
        std::uint64_t doubtedAt = 0;  // What `next` was when the live blocks were last listed.
        Timestamp lastTime = 0;
    };

    template <class Row>
    void add(Tally& tally, MemorySpace space, std::uint64_t number, Row row) {
        constexpr bool kIsMemory = std::is_same_v<Row, MemoryEvent>;
        const bool followsLoss = number != tally.next;
        if (kIsMemory && followsLoss && std::exchange(tally.doubtedAt, tally.next) != tally.next)
            doubtLiveBlocks(space);
        const auto standInFor = [&]<class Target>(Id<Target> lost) { return standIn(lost, row); };
        if (!copier_.copy(space, number, row, standInFor)) throw InvalidRow("it needs a row that is lost");
        tally.lost += number - tally.next;
        tally.next = number + 1;
        if constexpr (TableOf<Row>::kHoldsEvents) {
            if (followsLoss) addGap({tally.lastTime, extentOf(row).start});
            tally.lastTime = extentOf(row).start;
        }
        if constexpr (kIsMemory) {
            if (row.makesBlock()) endBlocksUnder(space, row);
        }
    }

    /// What takes the place of a lost row that `row` needs.
    template <class Target, class Row>
    Id<Target> standIn(Id<Target> lost, const Row& row) {
        if constexpr (std::is_same_v<Target, std::string>) {
            return lostName();
        } else if constexpr (std::is_same_v<Target, Module>) {
            return lostModule(lost);
        } else if constexpr (std::is_same_v<Target, Track> && requires { trackKindOf(row); }) {
            return lostTrack(lost, trackKindOf(row));
        } else {
            return {};
        }
    }
    static TrackKind trackKindOf(const Slice& slice);
    static TrackKind trackKindOf(const GpuWork&) { return TrackKind::Stream; }
    StringId lostName();
    ModuleId lostModule(ModuleId lost);
    TrackId lostTrack(TrackId lost, TrackKind kind);

    void addGap(TimeRange range);
    void doubtLiveBlocks(MemorySpace space);
    void endBlocksUnder(MemorySpace space, const MemoryEvent& block);

    Store& store_;
    const Recording& recording_;
    RowCopier copier_{store_};
    std::map<TableKey, Tally> tallies_;
    StringId lostName_;
    std::map<std::pair<TrackId, TrackKind>, TrackId> lostTracks_;
    /// Slices whose end may be lost, each with the last time at which it certainly ran.
    std::map<SliceId, Timestamp> doubtfulSlices_;
    /// By space and address: blocks whose free may be lost.
    std::map<MemorySpace, std::map<std::uint64_t, MemoryEventId>> doubtfulBlocks_;
    std::optional<TimeRange> lostTime_;
    std::int64_t refused_ = 0;
};

} // namespace vramscope::vrs
