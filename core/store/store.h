#pragma once

#include "core/base/error.h"
#include "core/store/archive.h"
#include "core/store/recording.h"

namespace vramscope {

/// A row that would break the recording's order or refer to a row that is not there.
class InvalidRow : public Error {
public:
    using Error::Error;
};

/// The one way to grow a recording. It checks every row, so that readers need not, and keeps the indexes.
class Store {
public:
    static constexpr std::size_t kMaxLanes = 256;

    /// Far above any real value, and low enough that sums do not overflow.
    static constexpr std::int64_t kMaxBytes = std::int64_t{1} << 50;
    static constexpr Timestamp kMaxTime = std::int64_t{1} << 58;
    /// Rows are numbered in 32 bits.
    static constexpr std::size_t kMaxRows = 4'200'000'000;

    Store() = default;
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;

    /// For the writing thread. Other threads take a snapshot.
    const Recording& current() const { return recording_; }
    RecordingPtr snapshot() const { return std::make_shared<const Recording>(recording_); }
    Metadata& metadata() { return recording_.metadata; }
    void setLive(bool isLive) { recording_.isLive = isLive; }

    /// Once events have taken `keptBytes`, later ones may leave memory when `archive` holds them.
    void pageFrom(std::shared_ptr<const Archive> archive, std::size_t keptBytes);

    /// For an import that has a spare core for LaneView::sketchSlices() afterwards.
    void leaveSlicesUnsketched() { sketchesSlices_ = false; }

    /// These throw InvalidRow, and then add nothing.
    StringId add(std::string text) { return recording_.strings.append(std::move(text)); }
    template <class Row>
    Id<Row> add(const Row& row) requires requires {
        Row::kTable;
    }
    {
        static_assert(!TableOf<Row>::kIsPerSpace);
        return add(MemorySpace(), row);
    }
    /// A table that all spaces share ignores `space`.
    template <class Row>
    Id<Row> add(MemorySpace space, const Row& row) {
        return addTo(TableOf<Row>::kIsPerSpace ? &memoryOf(space) : nullptr, row);
    }
    void addAll(MemorySpace space, std::span<const MemoryEvent> events);
    void endSlice(SliceId slice, Timestamp end);
    void extendTo(Timestamp time);

    /// The first lane of a track that is free from `start` on.
    std::uint16_t freeLane(TrackId track, Timestamp start) const;

private:
    /// `memory` is null for a table that all spaces share.
    template <class Row>
    Id<Row> addTo(SpaceMemory* memory, const Row& row);
    template <class Row>
    [[noreturn]] static void refuse(const char* fault) {
        refuse(kTableOf<Row>.noun, fault);
    }
    [[noreturn, gnu::noinline]] static void refuse(std::string_view noun, const char* fault);
    template <class Row>
    [[gnu::flatten]] void checkColumns(const SpaceMemory* memory, const Row& row) const;
    template <class Row>
    void checkOrder(const typename TableOf<Row>::Storage& earlier, const Row& row) const;
    void checkOrder(const Column<Step>& earlier, const Step& step) const;
    void checkOrder(const Column<Stage>& earlier, const Stage& stage) const;
    template <class Row>
    [[gnu::noinline]] void turnPage(PagedColumn<Row>& rows, MemorySpace space);
    SpaceMemory& memoryOf(MemorySpace space) {
        return latestMemory_ != nullptr && latestMemory_->space == space ? *latestMemory_ : findMemory(space);
    }
    [[gnu::noinline]] SpaceMemory& findMemory(MemorySpace space);

    // A table needs these only for a rule that its schema cannot state, or for an index.
    template <class Row>
    void check(const Row&) const {}
    void check(const Slice& slice) const;
    void check(const GpuWork& work) const;
    void check(const MemoryEvent& event) const;
    void check(const Gap& gap) const;
    template <class Row>
    void index(Id<Row>, const Row&) {}
    void index(Id<Module> id, const Module& module);
    void index(TrackId id, const Track& track);
    void index(SliceId id, const Slice& slice);
    void index(GpuWorkId id, const GpuWork& work);
    void index(Id<Step> id, const Step& step);
    void index(Id<Stage> id, const Stage& stage);
    void index(Id<Gap> id, const Gap& gap);
    void index(Id<Tally> id, const Tally& tally);
    template <class Row>
    static void index(SpaceMemory&, Id<Row>, const Row&) {}
    static void index(SpaceMemory& memory, MemoryEventId id, const MemoryEvent& event);
    bool hasLane(TrackId track, bool isStream, std::size_t lane) const;
    Lane& laneOf(TrackId track, std::size_t lane);

    Recording recording_;
    SpaceMemory* latestMemory_ = nullptr; // Most events are in the space of the one before.
    std::shared_ptr<const Archive> archive_;
    std::size_t bytesToKeep_ = 0;
    bool sketchesSlices_ = true;
};

template <class Row>
Id<Row> Store::addTo(SpaceMemory* memory, const Row& row) {
    using Table = TableOf<Row>;
    typename Table::Storage& rows = [&]() -> auto& {
        if constexpr (Table::kIsPerSpace) {
            return memory->*Table::kMember;
        } else {
            return recording_.*Table::kMember;
        }
    }
    ();
    checkColumns(memory, row);
    checkOrder(rows, row);
    check(row);
    if constexpr (Table::kHoldsEvents) {
        if (rows.size() % kPageRows == 0) turnPage(rows, memory != nullptr ? memory->space : MemorySpace());
    }
    if constexpr (kIsTimed<Row>) recording_.range.end = std::max(recording_.range.end, extentOf(row).end);
    const Id<Row> id = rows.append(row);
    if constexpr (Table::kIsPerSpace) {
        index(*memory, id, row);
    } else {
        index(id, row);
    }
    return id;
}

template <class Row>
void Store::checkColumns(const SpaceMemory* memory, const Row& row) const {
    const auto countOf = [&]<class Target>(Id<Target>) {
        if constexpr (std::is_same_v<Target, Module>) {
            return recording_.modules.size();
        } else if constexpr (TableOf<Target>::kIsPerSpace) {
            static_assert(TableOf<Row>::kIsPerSpace, "Such a reference must stay within its space.");
            return (memory->*TableOf<Target>::kMember).size();
        } else {
            return recording_.rows<Target>().size();
        }
    };
    bool refersWell = true, isPossible = true;
    forEachField(row, [&]<class F>(F each) {
        using Type = typename F::Type;
        if constexpr (F::kIsReference) refersWell &= each.value.raw() <= countOf(each.value);
        if constexpr (F::kRole == Role::Key)
            refersWell &= each.value && each.value.index() <= countOf(each.value);
        if constexpr (F::kRole == Role::Amount)
            isPossible &= each.value >= kUnknown && each.value <= kMaxBytes;
        if constexpr (F::kRole == Role::Time) isPossible &= each.value >= kUnknown && each.value <= kMaxTime;
        if constexpr (std::is_enum_v<Type>) isPossible &= each.value < Type::Count;
        if constexpr (std::is_same_v<Type, MemorySpace>) isPossible &= each.value.isValid();
    });
    if (!refersWell) refuse<Row>("refers to a missing row");
    if (!isPossible) refuse<Row>("has an impossible value");
    const TimeRange extent = extentOf(row);
    if (extent.start < 0 || extent.end > kMaxTime) refuse<Row>("has a time that is out of range");
    if (extent.start > extent.end) refuse<Row>("ends before it starts");
}

template <class Row>
void Store::checkOrder(const typename TableOf<Row>::Storage& earlier, const Row& row) const {
    if constexpr (kTableOf<Row>.order != RowOrder::Any) {
        if (earlier.empty()) return;
        const TimeRange last = extentOf(earlier.inPlace(earlier.size() - 1));
        if (extentOf(row).start < (kTableOf<Row>.order == RowOrder::Disjoint ? last.end : last.start))
            refuse<Row>("is out of order");
    }
}

template <class Row>
void Store::turnPage(PagedColumn<Row>& rows, MemorySpace space) {
    constexpr std::size_t kPageBytes = kPageRows * sizeof(Row);
    if (rows.size() >= kMaxRows) refuse<Row>("is one too many");
    if (rows.isPaged()) {
        rows.release([&](std::size_t page) { return archive_->holds(tableKey<Row>(space), page); },
                     [archive = archive_, space](std::size_t page, std::span<Row> target) {
                         archive->read(space, page, target);
                     });
    } else if (archive_ && bytesToKeep_ < kPageBytes) {
        rows.startPaging();
    } else if (archive_) {
        bytesToKeep_ -= kPageBytes;
    }
}

} // namespace vramscope
