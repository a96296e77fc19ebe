#include "core/store/index/pyramid.h"

#include <utility>

namespace vramscope {
namespace {

constexpr Duration kExtentsInPage = 64;
/// With no more than this in view, every event is counted to its own column.
constexpr std::size_t kExactEvents = 16 * kPageRows;

} // namespace

void TotalsExtent::include(const TotalsExtent& other) {
    // Compared as unsigned, kUnknown loses to every known value, as it does in the maximum.
    const auto lower = [](std::int64_t& bound, std::int64_t value) {
        if (static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(bound)) bound = value;
    };
    lower(low.allocated, other.low.allocated);
    lower(low.active, other.low.active);
    lower(low.reserved, other.low.reserved);
    lower(low.requested, other.low.requested);
    high.raiseTo(other.high);
}

void Pyramid::Summary::add(std::size_t index, const MemoryEvent& event) {
    if (last == 0) {
        first = static_cast<std::uint32_t>(index);
        time.start = event.time;
    }
    last = static_cast<std::uint32_t>(index + 1);
    time.end = event.time;
    extent.include(TotalsExtent::of(event.totals));
    after = event.totals;
}

[[gnu::flatten]] void Pyramid::update(const MemoryEvents& events, const MemoryEvent& newest) {
    open_.add(events.size() - 1, newest);
    if (events.size() % kPageRows != 0) return;
    if (events.isPaged()) sketchOf(events, open_); // While the page is still in memory.
    pages_.append(std::exchange(open_, {}));
}

[[gnu::flatten, gnu::noinline]] std::shared_ptr<const Pyramid::Sketch> Pyramid::sketchOf(
    const MemoryEvents& events, const Summary& page) const {
    if (const auto known = sketches_->find(page.last)) return std::static_pointer_cast<const Sketch>(known);
    auto sketch = std::make_shared<Sketch>();
    const Duration part = page.time.duration() / kExtentsInPage;
    for (std::size_t i = page.first; i < page.last; ++i) {
        const MemoryEvent& event = events.inPlace(i);
        if (sketch->empty() || event.time > sketch->back().time.start + part) sketch->emplace_back();
        sketch->back().add(i, event);
    }
    sketches_->put(page.last, sketch, sketch->capacity() * sizeof(Summary));
    return sketch;
}

std::size_t Pyramid::countBefore(const MemoryEvents& events, Timestamp time) const {
    const Summary& found = page(pagesBefore(time));
    if (found.last == 0 || found.time.end < time) return events.size();
    if (found.time.start >= time) return found.first;
    return firstIndexWhereNot(found.first, found.last, [&](std::size_t i) { return events[i].time < time; });
}

TotalsExtent Pyramid::extent(const MemoryEvents& events, std::size_t first, std::size_t last) const {
    TotalsExtent result;
    while (first < last) {
        const bool takesPage = first % kPageRows == 0 && first + kPageRows <= last;
        result.include(takesPage ? pages_[first / kPageRows].extent : TotalsExtent::of(events[first].totals));
        first += takesPage ? kPageRows : 1;
    }
    return result;
}

MemoryEventId Pyramid::highest(const MemoryEvents& events, std::size_t first, std::size_t last) const {
    std::size_t best = first;
    std::int64_t most = kUnknown;
    while (first < last) {
        const bool takesPage = first % kPageRows == 0 && first + kPageRows <= last;
        const std::int64_t bytes =
            takesPage ? pages_[first / kPageRows].extent.high.allocated : events[first].totals.allocated;
        if (bytes > most) {
            most = bytes;
            best = first;
        }
        first += takesPage ? kPageRows : 1;
    }
    while (events[best].totals.allocated != most) ++best;
    return MemoryEventId(best);
}

class Pyramid::Sampler {
public:
    Sampler(Edges edges, MemoryTotals before, bool isExact)
        : edges_(edges), finder_(edges), columns_(edges.size() - 1), current_(before), isExact_(isExact) {}

    /// False if it is too wide, so that its parts must be taken.
    bool take(const Summary& run) {
        if (run.time.end < edges_.front() || run.time.start > edges_.back()) return true;
        if (run.time.start < edges_.front() || run.time.end > edges_.back()) return false;
        const int first = finder_.of(run.time.start);
        const int last = finder_.of(run.time.end);
        if (last - first > (isExact_ ? 0 : 1)) return false;
        take(edges_[last] - run.time.start > run.time.end - edges_[last] ? first : last, run.extent,
             run.after);
        return true;
    }

    void take(const MemoryEvent& event) {
        if (event.time >= edges_.front() && event.time <= edges_.back())
            take(finder_.of(event.time), TotalsExtent::of(event.totals), event.totals);
    }

    std::vector<TotalsExtent> finish(Timestamp end) {
        if (edges_.front() <= end) take(finder_.of(end), {}, current_);
        return std::move(columns_);
    }

private:
    void take(int column, const TotalsExtent& extent, const MemoryTotals& after) {
        // A column starts with the value that the one before ended with.
        for (; begun_ <= column; ++begun_) columns_[begun_] = TotalsExtent::of(current_);
        columns_[column].include(extent);
        current_ = after;
    }

    Edges edges_;
    ColumnFinder finder_;
    std::vector<TotalsExtent> columns_;
    MemoryTotals current_;
    int begun_ = 0;
    bool isExact_;
};

std::vector<TotalsExtent> Pyramid::sample(const MemoryEvents& events, Edges edges, Timestamp end) const {
    const std::size_t first = countBefore(events, edges.front());
    const std::size_t last = countBefore(events, edges.back() + 1);
    Sampler sampler(edges, first > 0 ? events[first - 1].totals : MemoryTotals(),
                    last - first <= kExactEvents);
    for (std::size_t number = first / kPageRows; number * kPageRows < last; ++number) {
        if (sampler.take(page(number))) continue;
        const auto sketch = sketchOf(events, page(number));
        for (const Summary& part : *sketch) {
            if (sampler.take(part)) continue;
            for (std::size_t i = part.first; i < part.last; ++i) sampler.take(events.inPlace(i));
        }
    }
    return sampler.finish(end);
}

} // namespace vramscope
