#include "core/analysis/plan/replay.h"

namespace vramscope::plan {
namespace {

class CurveWriter {
public:
    CurveWriter(Span shown, std::vector<Level>& curve) : shown_(shown), curve_(curve) {
        curve_.reserve(kCurvePoints);
    }

    /// `level` has held up to that moment.
    void extendTo(Moment moment, Level level) {
        if (moment < shown_.start) return;
        if (!curve_.empty() && last_ <= shown_.end)
            curve_.back() = {std::max(curve_.back().allocated, level.allocated),
                             std::max(curve_.back().reserved, level.reserved)};
        const double share = std::min(1.0, (moment - shown_.start) / std::max(1.0, shown_.length()));
        curve_.resize(std::max(curve_.size(),
                               std::min(kCurvePoints, 1 + static_cast<std::size_t>(share * kCurvePoints))),
                      level);
        last_ = moment;
    }

private:
    Span shown_;
    std::vector<Level>& curve_;
    Moment last_ = 0;
};

} // namespace

Replayer::Replayer(const Timetable& table, AllocatorSettings settings, AllocatorModel::TieBreak tieBreak,
                   std::optional<std::int64_t> collectionLevel)
    : table_(table),
      settings_(std::move(settings)),
      // New blocks have no recorded address. Newer segments mostly have lower ones.
      tieBreak_(tieBreak == AllocatorModel::TieBreak::RecordedAddress
                    ? AllocatorModel::TieBreak::NewestSegment
                    : tieBreak),
      collectionLevel_(collectionLevel) {
    deaths_.reserve(table.blocks.size());
    for (std::uint32_t i = 0; i < table.blocks.size(); ++i) {
        const Block& block = table.blocks[i];
        if (block.dies < kForever) deaths_.emplace_back(std::max(block.dies, block.born + kInstant / 64), i);
    }
    std::ranges::sort(deaths_);
}

Replayed Replayer::run(std::int64_t limit) const {
    AllocatorModel model(settings_, tieBreak_, table_.privatePools, collectionLevel_);
    model.setLimit(limit);
    Replayed result;
    CurveWriter curve(table_.shown, result.curve);
    Level level;
    std::vector<AllocatorModel::BlockId> placed(table_.blocks.size());
    const auto sizeOf = [&](std::size_t i) {
        return table_.isOnHost ? table_.blocks[i].bytes : model.sizeOf(placed[i]);
    };
    const auto change = [&](Moment moment, std::int64_t bytes) {
        curve.extendTo(moment, level);
        level.allocated += bytes;
        level.reserved = table_.isOnHost ? level.allocated : model.reserved();
    };
    auto death = deaths_.begin();
    auto emptying = table_.cacheEmptyings.begin();
    for (std::size_t i = 0; i <= table_.blocks.size() && !result.fails; ++i) {
        const Moment now = i < table_.blocks.size() ? table_.blocks[i].born : kForever;
        for (; death != deaths_.end() && death->first <= now && death->second < i; ++death) {
            change(death->first, -sizeOf(death->second));
            if (!table_.isOnHost) model.free(placed[death->second]);
        }
        for (; emptying != table_.cacheEmptyings.end() && emptying->first <= now; ++emptying)
            model.emptyCache(emptying->second);
        if (i == table_.blocks.size()) break;
        if (!table_.isOnHost) placed[i] = model.allocate({table_.blocks[i].bytes, table_.blocks[i].arena, 0});
        result.fails = table_.isOnHost ? level.allocated + sizeOf(i) > limit : placed[i] == 0;
        if (!result.fails) change(now, sizeOf(i));
        result.peak = {std::max(result.peak.allocated, level.allocated),
                       std::max(result.peak.reserved, level.reserved)};
    }
    curve.extendTo(kForever, level);
    return result;
}

} // namespace vramscope::plan
