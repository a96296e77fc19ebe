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
    static constexpr int kMaxDevices = 1024;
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

    StringId add(std::string text);
    StackId add(const StackNode& node);
    void add(const Module& module);
    TrackId add(const Track& track);
    SliceId add(const Slice& slice);
    void endSlice(SliceId slice, Timestamp end);
    GpuWorkId add(const GpuWork& work);
    MemoryEventId add(int device, const MemoryEvent& event);
    void add(int device, const DeviceUsage& usage);
    void add(const Step& step);
    void add(const Phase& phase);
    void add(const Gap& gap);
    void add(const Marker& marker);
    void extendTo(Timestamp time);

    /// The first lane of a track that is free from `start` on.
    std::uint16_t freeLane(TrackId track, Timestamp start) const;

private:
    template <class Row>
    Id<Row> append(PagedColumn<Row>& rows, const Row& row, PagedTable table, int device = 0);
    Lane& laneOf(TrackId track, bool isStream, std::size_t lane);
    void extendTo(TimeRange range);
    DeviceMemory& memoryOf(int device);

    Recording recording_;
    std::shared_ptr<const Archive> archive_;
    std::size_t bytesToKeep_ = 0;
};

} // namespace vramscope
