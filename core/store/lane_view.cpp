#include "core/store/lane_view.h"

#include "core/base/hash_map.h"

namespace vramscope {
namespace {

constexpr int kSketchParts = 64;
/// A piece that spans at most this many pixel columns is drawn as one bar. Its first and last columns have an
/// item, so the bar is wrong by at most the one pixel between them.
constexpr int kColumnsOfWholePiece = 3;

std::uint64_t keyOf(TrackId track, std::size_t lane) {
    return std::uint64_t{track.raw()} << 16 | lane;
}

Duration partLength(TimeRange starts) {
    return std::max<Duration>(0, starts.duration()) / kSketchParts + 1;
}

[[gnu::always_inline]] inline LaneItem itemOf(const Recording& recording, bool isStream, std::size_t row) {
    if (!isStream) return {recording.rangeOf(SliceId(row)), Label(recording.slices.inPlace(row))};
    const GpuWork& work = recording.gpuWork.inPlace(row);
    return {{work.start, work.end}, Label(work)};
}

class RunList {
public:
    explicit RunList(Edges edges) : edges_(edges), finder_(edges) {}

    bool isFull() const { return next_ + 1 >= std::ssize(edges_); }
    /// The start of the first column that no run has taken. An item that ends before it would be hidden.
    Timestamp nextTime() const { return edges_[next_]; }

    /// The range's width in pixel columns. Any part out of view is measured at the scale of the part in view.
    double widthOf(TimeRange range) {
        const int first = finder_.of(range.start);
        const int last = std::max(first, finder_.of(range.end));
        if (range.start >= edges_.front() && range.end <= edges_.back()) return last - first + 1;
        return 1 + static_cast<double>(range.duration()) * (last - first + 1) /
                       static_cast<double>(std::max<Duration>(1, edges_[last + 1] - edges_[first]));
    }

    void add(TimeRange range, Label label) {
        if (isFull() || range.end < nextTime() || range.start > edges_.back()) return;
        const int first = std::max(next_, finder_.of(range.start));
        next_ = std::max(first, finder_.of(range.end)) + 1;
        runs.push_back({first, next_ - 1, label});
    }

    std::vector<LaneRun> runs;

private:
    Edges edges_;
    ColumnFinder finder_;
    int next_ = 0;
};

} // namespace

struct LaneView::Sketch {
    std::uint64_t key;
    std::vector<std::uint16_t> rows; // Within the page.
    /// What fills each equal part of the time from the first start to the last. The last item is left out,
    /// since it may still be running.
    std::array<Label, kSketchParts> parts{};
    TimeRange starts;
};

std::shared_ptr<const LaneView::PageSketch> LaneView::sketchPage(const Recording& recording, bool isStream,
                                                                 std::size_t page) {
    const std::size_t first = page * kPageRows;
    const std::size_t last =
        std::min(first + kPageRows, isStream ? recording.gpuWork.size() : recording.slices.size());
    const std::size_t shelfKey = 2 * last + (isStream ? 1 : 0);
    if (const auto known = recording.laneSketches->find(shelfKey))
        return std::static_pointer_cast<const PageSketch>(known);

    auto lanes = std::make_shared<PageSketch>();
    HashMap<std::uint64_t, std::size_t> places;
    for (std::size_t row = first; row < last; ++row) {
        const auto keyOfRow = [](const auto& item) { return keyOf(item.track, item.lane); };
        const std::uint64_t key =
            isStream ? keyOfRow(recording.gpuWork.inPlace(row)) : keyOfRow(recording.slices.inPlace(row));
        const std::size_t place = places.try_emplace(key, lanes->size()).first->second;
        if (place == lanes->size()) lanes->push_back({key});
        (*lanes)[place].rows.push_back(static_cast<std::uint16_t>(row - first));
    }
    std::size_t bytes = 0;
    for (Sketch& lane : *lanes) {
        lane.rows.shrink_to_fit();
        bytes += sizeof lane + lane.rows.size() * sizeof lane.rows[0];
        const auto itemAt = [&](std::size_t i) { return itemOf(recording, isStream, first + lane.rows[i]); };
        lane.starts = {itemAt(0).range.start, itemAt(lane.rows.size() - 1).range.start};
        const Duration length = partLength(lane.starts);
        int next = 0;
        for (std::size_t i = 0; i + 1 < lane.rows.size() && next < kSketchParts; ++i) {
            const LaneItem item = itemAt(i);
            while (next < kSketchParts && lane.starts.start + next * length <= item.range.end) {
                if (lane.starts.start + (next + 1) * length > item.range.start) lane.parts[next] = item.label;
                ++next;
            }
        }
    }
    std::sort(lanes->begin(), lanes->end(), [](const Sketch& a, const Sketch& b) { return a.key < b.key; });
    lanes->shrink_to_fit();
    recording.laneSketches->put(shelfKey, lanes, bytes);
    return lanes;
}

[[gnu::noinline]] void LaneView::sketchLastPage(const Recording& recording, bool isStream) {
    sketchPage(recording, isStream,
               ((isStream ? recording.gpuWork.size() : recording.slices.size()) - 1) / kPageRows);
}

void LaneView::sketchSlices(const Recording& recording) {
    for (std::size_t page = 0; page < recording.slices.size() / kPageRows; ++page)
        sketchPage(recording, false, page);
}

LaneView::LaneView(const Recording& recording, TrackId track, std::size_t lane)
    : recording_(recording),
      lane_(recording.lanes[track.index()][lane]),
      key_(keyOf(track, lane)),
      isStream_(recording.tracks[track].kind == TrackKind::Stream) {}

const LaneView::Sketch& LaneView::sketchOf(std::size_t piece) const {
    if (sketch_ && piece == piece_) return *sketch_;
    const auto page = sketchPage(recording_, isStream_, lane_.piece(piece).lastRow / kPageRows);
    sketch_ = {page, &*std::partition_point(page->begin(), page->end(),
                                            [this](const Sketch& each) { return each.key < key_; })};
    piece_ = piece;
    return *sketch_;
}

std::size_t LaneView::firstPositionOf(std::size_t piece) const {
    return piece < lane_.pieceCount() ? lane_.piece(piece).firstPosition : size();
}

std::size_t LaneView::rowAt(std::size_t position) const {
    const bool isInCurrent = position >= firstPositionOf(piece_) && position < firstPositionOf(piece_ + 1);
    const std::size_t piece =
        isInCurrent ? piece_ : firstIndexWhereNot(0, lane_.pieceCount(), [&](std::size_t i) {
                                   return firstPositionOf(i) <= position;
                               }) - 1;
    return lane_.piece(piece).lastRow / kPageRows * kPageRows +
           sketchOf(piece).rows[position - firstPositionOf(piece)];
}

LaneItem LaneView::operator[](std::size_t position) const {
    return itemOf(recording_, isStream_, rowAt(position));
}

std::size_t LaneView::firstReaching(Timestamp time) const {
    const std::size_t piece = firstIndexWhereNot(0, lane_.pieceCount(), [&](std::size_t i) {
        return std::min(lane_.piece(i).end.get(), recording_.range.end) < time;
    });
    return firstIndexWhereNot(firstPositionOf(piece), firstPositionOf(piece + 1),
                              [&](std::size_t position) { return (*this)[position].range.end < time; });
}

std::size_t LaneView::firstAfter(std::size_t row) const {
    const std::size_t piece = firstIndexWhereNot(
        0, lane_.pieceCount(), [&](std::size_t i) { return lane_.piece(i).lastRow <= row; });
    return firstIndexWhereNot(firstPositionOf(piece), firstPositionOf(piece + 1),
                              [&](std::size_t position) { return rowAt(position) <= row; });
}

std::vector<LaneRun> LaneView::sample(Edges edges) const {
    RunList list(edges);
    const auto endOf = [this](std::size_t piece) {
        return std::min(lane_.piece(piece).end.get(), recording_.range.end);
    };
    for (std::size_t index = 0; !list.isFull(); ++index) {
        index = nextIndexWhereNot(index, lane_.pieceCount(),
                                  [&](std::size_t i) { return endOf(i) < list.nextTime(); });
        if (index == lane_.pieceCount() || lane_.piece(index).starts.start > edges.back()) break;
        const Lane::Piece& piece = lane_.piece(index);
        const double width = piece.starts.end < edges.front() ? 0 : list.widthOf(piece.starts);
        if (width > kSketchParts) {
            const std::size_t last = firstPositionOf(index + 1) - 1;
            for (std::size_t position = firstPositionOf(index); !list.isFull(); ++position) {
                position = nextIndexWhereNot(
                    position, last, [&](std::size_t i) { return (*this)[i].range.end < list.nextTime(); });
                if (position == last) break;
                const LaneItem item = (*this)[position];
                if (item.range.start > edges.back()) break;
                list.add(item.range, item.label);
            }
        } else if (width > kColumnsOfWholePiece) {
            const Sketch& sketch = sketchOf(index);
            const Duration length = partLength(sketch.starts);
            for (int first = 0, next = 1; first < kSketchParts; first = next++) {
                while (next < kSketchParts && sketch.parts[next] == sketch.parts[first]) ++next;
                const Timestamp start = sketch.starts.start + first * length;
                if (sketch.parts[first] && start <= sketch.starts.end)
                    list.add({start, std::min(sketch.starts.start + next * length - 1, sketch.starts.end)},
                             sketch.parts[first]);
            }
        } else {
            list.add(piece.starts, piece.lastLabel);
        }
        list.add({piece.starts.end, endOf(index)}, piece.lastLabel);
    }
    return std::move(list.runs);
}

std::vector<LaneRun> sampleItems(std::span<const LaneItem> items, Edges edges) {
    RunList list(edges);
    for (std::size_t i = 0; !list.isFull(); ++i) {
        i = nextIndexWhereNot(i, items.size(),
                              [&](std::size_t at) { return items[at].range.end < list.nextTime(); });
        if (i == items.size() || items[i].range.start > edges.back()) break;
        list.add(items[i].range, items[i].label);
    }
    return std::move(list.runs);
}

} // namespace vramscope
