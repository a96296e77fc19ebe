// Reads a lane of slices or a lane of GPU work through one interface.
//
// Each page has a sketch, which is cached: for each lane, which rows are its items, and what is in each of 64
// equal parts of their time. Drawing takes a lane's piece as a whole, or its sketch, or only where it is
// wider than 64 pixels its rows.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct LaneItem {
    TimeRange range;
    Label label;
};

struct LaneRun {
    int firstColumn, lastColumn;
    Label label;
};

class LaneView {
public:
    LaneView(const Recording& recording, TrackId track, std::size_t lane);

    /// Makes the sketch of the newest page, while its rows are at hand.
    static void sketchLastPage(const Recording& recording, bool isStream);
    /// Makes those of all full pages of slices, which the first frames would otherwise wait for.
    static void sketchSlices(const Recording& recording);

    bool isStream() const { return isStream_; }
    std::size_t size() const { return lane_.size(); }
    /// The item's index among the slices or the GPU work.
    std::size_t rowAt(std::size_t position) const;
    LaneItem operator[](std::size_t position) const;
    /// The first item that has not ended before `time`.
    std::size_t firstReaching(Timestamp time) const;
    /// The first item whose row is after `row`.
    std::size_t firstAfter(std::size_t row) const;

    /// Runs do not overlap, and every column that an item touches is in one. Of items that share a column,
    /// the first wins. Where items are dense, a run may take in the column beside one.
    std::vector<LaneRun> sample(Edges edges) const;

private:
    struct Sketch;
    using PageSketch = std::vector<Sketch>;

    static std::shared_ptr<const PageSketch> sketchPage(const Recording& recording, bool isStream,
                                                        std::size_t page);
    /// Also remembers the sketch in `sketch_`, since the next read is likely to be of the same piece.
    const Sketch& sketchOf(std::size_t piece) const;
    std::size_t firstPositionOf(std::size_t piece) const;

    const Recording& recording_;
    const Lane& lane_;
    std::uint64_t key_;
    bool isStream_;
    mutable std::shared_ptr<const Sketch> sketch_;
    mutable std::size_t piece_ = 0;
};

/// As LaneView::sample, for items in order of time.
std::vector<LaneRun> sampleItems(std::span<const LaneItem> items, Edges edges);

} // namespace vramscope
