#include "core/analysis/memory/running_holders.h"

#include "core/analysis/memory/moments.h"

namespace vramscope {
namespace {

std::int64_t asHeldBytes(std::uint64_t sum) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(sum, INT64_MAX / 2));
}

} // namespace

void HolderTally::add(MemoryEventId block) {
    const Entry entry{grouper_.memory().events[block].size, arrivals_++, block, grouper_.groupOf(block)};
    if (!entries_.try_emplace(block.raw(), entry).second) return;
    if (entry.group >= groups_.size()) groups_.resize(entry.group + 1);
    Group& group = groups_[entry.group];
    ranking_.erase(rankOf(entry.group));
    group.blocks.insert(entry);
    group.bytes += entry.size;
    bytes_ += entry.size;
    ranking_.insert(rankOf(entry.group));
}

void HolderTally::remove(MemoryEventId block) {
    const auto found = entries_.find(block.raw());
    if (found == entries_.end()) return;
    const Entry entry = found->second;
    entries_.erase(found);
    Group& group = groups_[entry.group];
    ranking_.erase(rankOf(entry.group));
    group.blocks.erase(entry);
    group.bytes -= entry.size;
    bytes_ -= entry.size;
    if (!group.blocks.empty()) ranking_.insert(rankOf(entry.group));
}

std::int64_t HolderTally::bytes() const {
    return asHeldBytes(bytes_);
}

std::vector<Holder> HolderTally::largest(std::size_t count) const {
    std::vector<Holder> holders;
    for (auto next = ranking_.begin(); next != ranking_.end() && holders.size() < count; ++next) {
        const Group& group = groups_[next->second];
        holders.push_back({grouper_[next->second], asHeldBytes(group.bytes), std::ssize(group.blocks),
                           group.blocks.begin()->block});
    }
    return holders;
}

std::vector<Holder> RunningHolders::largestAt(std::size_t moment, std::size_t count) {
    for (const MemoryEventId block : alive_.takeFreedBy(moment)) tally_.remove(block);
    for (const MemoryEventId block : blocksMadeBetween(memory_, std::exchange(moment_, moment), moment)) {
        alive_.add(block);
        tally_.add(block);
    }
    std::vector<Holder> holders = tally_.largest(count);
    if (const std::int64_t unseen = totalsAfter(memory_, moment).allocated - tally_.bytes(); unseen > 0)
        holders.insert(std::ranges::upper_bound(holders, unseen, std::greater<>(), &Holder::bytes),
                       {Unlisted(), unseen, kUnknown});
    holders.resize(std::min(count, holders.size()));
    return holders;
}

} // namespace vramscope
