#include "core/present/views/block_picture.h"

#include <cmath>

#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/search.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

bool standsForUnknown(const BlockGroup& group) {
    if (const auto* site = std::get_if<Site>(&group))
        return site->kind == Site::Kind::Unknown || site->wasNotSeen();
    if (const auto* category = std::get_if<MemoryCategory>(&group))
        return *category == MemoryCategory::Unknown;
    if (const auto* owner = std::get_if<OwnerPath>(&group)) return !owner->path;
    const auto* module = std::get_if<ModuleId>(&group);
    return module != nullptr && !*module;
}

class Stacker {
public:
    Stacker(const SpaceMemory& memory, BlockPalette& palette, Search& search, const PictureFrame& frame)
        : memory_(memory),
          palette_(palette),
          search_(search),
          frame_(frame),
          rowsPerByte_(frame.rows / (frame.highestByte - frame.lowestByte)) {}

    /// Moments must not decrease.
    std::vector<BlockPicture::Run> columnAt(std::size_t moment) {
        std::erase_if(alive_, [moment](const Alive& block) { return block.end < moment; });
        const auto add = [&](std::size_t origin) {
            if (const std::size_t end = memory_.endIndexOf(origin);
                end >= moment && (frame_.query.empty() || search_.matches(memory_.events[origin])))
                alive_.push_back(
                    {end, static_cast<double>(memory_.events[origin].size), MemoryEventId(origin)});
        };
        if (constexpr std::size_t kLongJump = 1'000'000; moment - next_ > kLongJump) {
            for (const MemoryEventId block : blocksAliveAt(memory_, moment)) {
                if (block.index() >= next_) add(block.index());
            }
            next_ = moment;
        }
        for (; next_ < moment; ++next_) add(next_);
        auto top = static_cast<double>(totalsAfter(memory_, moment).allocated);
        for (const Alive& block : alive_) top -= block.size;
        top = frame_.query.empty() ? std::max(0.0, top) : 0;
        std::vector<BlockPicture::Run> runs;
        int row = rowOf(top);
        if (row > 0) runs.push_back({0, row, {}, -1});
        double nextMiddle = middleOf(row);
        for (Alive& block : alive_) {
            if ((top += block.size) < nextMiddle) continue;
            const int end = rowOf(top);
            if (end == row) continue;
            if (block.group == kNoGroup) block.group = palette_.groupOf(block.id);
            runs.push_back({row, end, block.id, palette_.colorOf(block.group)});
            areas_[block.group] += end - row;
            nextMiddle = middleOf(row = end);
        }
        highest_ = std::max(highest_, top);
        return runs;
    }

    double highest() const { return highest_; }

    std::vector<BlockPicture::Key> legend() {
        std::vector<std::pair<std::int64_t, std::uint32_t>> order;
        for (const auto& [group, area] : areas_) order.emplace_back(-area, group);
        std::sort(order.begin(), order.end());
        std::vector<BlockPicture::Key> keys;
        for (const auto& [area, group] : order)
            keys.push_back({palette_.labelOf(group), palette_.colorOf(group)});
        return keys;
    }

private:
    static constexpr std::uint32_t kNoGroup = UINT32_MAX;

    struct Alive {
        std::size_t end;
        double size;
        MemoryEventId id;
        std::uint32_t group = kNoGroup;
    };

    int rowOf(double bytes) const {
        return static_cast<int>(
            std::clamp<double>(std::round((bytes - frame_.lowestByte) * rowsPerByte_), 0, frame_.rows));
    }
    double middleOf(int row) const { return frame_.lowestByte + (row + 0.5) / rowsPerByte_; }

    const SpaceMemory& memory_;
    BlockPalette& palette_;
    Search& search_;
    const PictureFrame& frame_;
    double rowsPerByte_;
    std::vector<Alive> alive_;
    std::size_t next_ = 0;
    double highest_ = 0;
    HashMap<std::uint64_t, std::int64_t> areas_;
};

} // namespace

BlockPalette::BlockPalette(const Recording& recording, const SpaceMemory& memory, GroupBy grouping)
    : recording_(recording), grouper_(recording, memory, grouping) {
    constexpr std::size_t kSamples = 5;
    std::map<std::uint32_t, std::int64_t> largest;
    for (std::size_t sample = 0; sample <= kSamples; ++sample) {
        const std::size_t moment =
            sample == 0 ? momentAt(memory, std::nullopt) : memory.events.size() * sample / kSamples;
        for (const Holder& holder : holdersOf(grouper_, blocksAliveAt(memory, moment))) {
            std::int64_t& bytes = largest[grouper_.groupOf(holder.largest)];
            bytes = std::max(bytes, holder.bytes);
        }
    }
    std::vector<std::pair<std::uint32_t, std::int64_t>> order(largest.begin(), largest.end());
    std::stable_sort(order.begin(), order.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    for (const auto& [group, bytes] : order) {
        if (!standsForUnknown(grouper_[group])) colors_.emplace(group, static_cast<int>(colors_.size()));
    }
}

int BlockPalette::colorOf(std::uint32_t group) {
    const auto [entry, isNew] = colors_.try_emplace(group);
    // The last colours of a palette are the least likely to be taken.
    constexpr int kFirstSpare = 6;
    if (isNew) {
        entry.value() =
            standsForUnknown(grouper_[group])
                ? -1
                : kFirstSpare + static_cast<int>(std::hash<std::string>()(labelOf(group)) % kFirstSpare);
    }
    return entry->second;
}

BlockPicture drawBlocks(const Recording& recording, const SpaceMemory& memory, GroupBy grouping,
                        const PictureFrame& frame) {
    BlockPalette palette(recording, memory, grouping);
    Search search(recording, frame.query);
    BlockPicture picture{frame};
    picture.columns.resize(frame.edges.size() - 1);
    const auto stack = [&] {
        Stacker stacker(memory, palette, search, picture.frame);
        std::size_t last = 0;
        for (std::size_t x = 0; x < picture.columns.size() && frame.edges[x] <= recording.range.end; ++x) {
            const bool isLast = x + 1 == picture.columns.size();
            const TimeRange range{frame.edges[x],
                                  std::max(frame.edges[x], frame.edges[x + 1] - (isLast ? 0 : 1))};
            last = std::max(last, peakMomentIn(memory, range));
            picture.columns[x] = stacker.columnAt(last);
        }
        picture.legend = stacker.legend();
        return stacker.highest();
    };
    if (frame.highestByte == 0) {
        constexpr double kHeadroom = 1.2;
        picture.frame.highestByte = 1e30; // Too high for any block to be drawn.
        picture.frame.highestByte = kHeadroom * std::max(1024.0, stack());
    }
    stack();
    return picture;
}

} // namespace vramscope
