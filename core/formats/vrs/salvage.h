// Takes in the intact rows that come after damage.
//
// Lost rows are left out, so later ones get other numbers than in the file. A reference to a lost row becomes
// none, or where one is needed, a stand-in called "(lost)".
#pragma once

#include <map>

#include "core/formats/vrs/layout.h"
#include "core/store/store.h"

namespace vramscope::vrs {

/// How many rows of that table the recording has. Nothing for chunks whose rows are not numbered.
std::optional<std::size_t> rowsIn(const Recording& recording, ChunkType type, int device);

class Salvage {
public:
    /// The rows that the store has are the file's first.
    explicit Salvage(Store& store);

    /// `claim` is what the damaged chunk's header says, which may be nonsense.
    void markDamage(const ChunkHeader& claim);

    template <class Row>
    void take(const ChunkHeader& header, std::vector<Row>& rows) {
        Table* table = tableOf(header);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const std::uint64_t number = header.firstRow + i;
            if (table != nullptr && (number < table->next || number >= Store::kMaxRows)) continue;
            try {
                add({table, number, header.device}, rows[i]);
                if (table != nullptr) table->next = number + 1;
            } catch (const InvalidRow&) {
                ++refused_;
            }
        }
    }

    /// Returns sentences on what is missing.
    std::string finish();

private:
    struct Table {
        struct Run {
            std::uint64_t inFile, inStore, count;
        };
        std::vector<Run> runs;
        std::uint64_t next = 0, lost = 0;
        std::uint64_t claimedEnd = 0; // By a damaged chunk.
        std::uint64_t doubtedAt = 0;  // What `next` was when its live blocks were last listed.
        Timestamp lastTime = 0;

        template <class Row>
        Id<Row> find(Id<Row> inFile) const;
    };
    struct Place {
        Table* table;
        std::uint64_t number;
        int device;
    };

    Table* tableOf(const ChunkHeader& header);
    Table& tableOf(ChunkType type, int device = 0);
    /// Notes that the row has gone into the store, and what was skipped to get there.
    void keep(Place place, std::size_t inStore = 0, std::optional<Timestamp> time = {});
    void addGap(TimeRange range);

    StringId string(StringId id);
    StringId lostName();
    TrackId track(TrackId id, TrackKind kind);
    void addModulesBefore(std::size_t index);
    void endBlocksUnder(int device, const MemoryEvent& block);

    void add(Place place, std::string& text);
    void add(Place place, StackNode& node);
    void add(Place place, Module& module);
    void add(Place place, Track& track);
    void add(Place place, StoredSlice& row);
    void add(Place place, SliceEnd& end);
    void add(Place place, GpuWork& work);
    void add(Place place, MemoryEvent& event);
    void add(Place place, DeviceUsage& usage);
    void add(Place place, Marker& marker);
    void add(Place place, Clock& clock);
    template <class Row>
    void add(Place place, Row& row) {
        store_.add(row);
        keep(place);
    }

    Store& store_;
    const Recording& recording_;
    std::map<std::pair<ChunkType, int>, Table> tables_;
    StringId lostName_;
    std::map<std::pair<TrackId, TrackKind>, TrackId> lostTracks_;
    /// Slices whose end may be lost, each with the last time at which it certainly ran.
    std::map<SliceId, Timestamp> doubtfulSlices_;
    /// By device and address: blocks whose free may be lost.
    std::map<int, std::map<std::uint64_t, MemoryEventId>> doubtfulBlocks_;
    std::optional<TimeRange> lostTime_;
    std::int64_t refused_ = 0;
};

} // namespace vramscope::vrs
