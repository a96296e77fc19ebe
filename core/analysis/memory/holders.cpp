#include "core/analysis/memory/holders.h"

#include "core/analysis/memory/moments.h"
#include "core/analysis/owners/censuses.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

void sortByBytes(std::vector<Holder>& holders) {
    std::stable_sort(holders.begin(), holders.end(),
                     [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
}

} // namespace

const Site* locatedSite(const BlockGroup& group) {
    const Site* site = std::get_if<Site>(&group);
    return site != nullptr && site->frame ? site : nullptr;
}

BlockGrouper::BlockGrouper(const Recording& recording, const SpaceMemory& memory, GroupBy grouping)
    : recording_(recording), memory_(memory), grouping_(grouping) {
    if (grouping == GroupBy::Site) sites_.emplace(recording);
    if (grouping == GroupBy::Category) categories_.emplace(recording, memory);
    if (grouping == GroupBy::Owner) owners_ = ownersOfBlocks(recording, memory);
}

std::uint32_t BlockGrouper::groupOf(MemoryEventId block) {
    if (!sites_) return otherGroupOf(block);
    const std::uint32_t index = sites_->indexOf(memory_.events[block]);
    if (index == groups_.size()) groups_.emplace_back((*sites_)[index]);
    return index;
}

[[gnu::noinline]] std::uint32_t BlockGrouper::otherGroupOf(MemoryEventId block) {
    const MemoryEvent event = memory_.events[block];
    const auto numbered = [this](std::uint64_t key, const auto& group) {
        const auto [entry, isNew] = indexes_.try_emplace(key, groups_.size());
        if (isNew) groups_.emplace_back(group);
        return entry->second;
    };
    if (categories_) {
        const MemoryCategory category = categories_->of(block);
        return numbered(static_cast<std::uint64_t>(category), category);
    }
    if (grouping_ == GroupBy::Owner) {
        // A model's parameters are many owners, and read best as one.
        const auto found = owners_.find(block.index());
        if (found == owners_.end()) return numbered(0, OwnerPath());
        const Owner& owner = recording_.owners[found->second];
        const bool isPart =
            owner.container && owner.kind != OwnerKind::Python && owner.kind < OwnerKind::Autograd;
        const OwnerPath group{isPart ? owner.container : owner.path, isPart ? owner.kind : OwnerKind::Python};
        return numbered(std::uint64_t{group.path.raw()} << 8 | static_cast<std::uint64_t>(group.kind), group);
    }
    if (grouping_ == GroupBy::Stream) return numbered(event.stream, StreamHandle{event.stream});
    if (event.action != MemoryAction::Alloc)
        return numbered(UINT64_MAX - static_cast<std::uint64_t>(Site::kindOfFound(event)),
                        Site{Site::kindOfFound(event)});
    const SliceId call = event.op ? recording_.slices[event.op].moduleCall : SliceId();
    const ModuleId module = call ? recording_.slices[call].module : ModuleId();
    return numbered(module.raw(), module);
}

std::vector<Holder> holdersOf(BlockGrouper& grouper, std::span<const MemoryEventId> blocks) {
    const MemoryEvents& events = grouper.memory().events;
    std::vector<Holder> holders;
    for (const MemoryEventId block : blocks) {
        const std::uint32_t group = grouper.groupOf(block);
        if (group >= holders.size()) holders.resize(group + 1);
        Holder& holder = holders[group];
        if (holder.blocks++ == 0) holder.group = grouper[group];
        holder.bytes = std::min(holder.bytes + events[block].size, INT64_MAX / 2);
        if (!holder.largest || events[block].size > events[holder.largest].size) holder.largest = block;
    }
    std::erase_if(holders, [](const Holder& holder) { return holder.blocks == 0; });
    sortByBytes(holders);
    return holders;
}

std::vector<Holder> holdersAt(BlockGrouper& grouper, std::size_t moment) {
    std::vector<Holder> holders = holdersOf(grouper, blocksAliveAt(grouper.memory(), moment));
    std::int64_t unseen = totalsAfter(grouper.memory(), moment).allocated;
    for (const Holder& holder : holders) unseen = std::max<std::int64_t>(0, unseen - holder.bytes);
    if (unseen > 0) holders.push_back({Unlisted(), unseen, kUnknown});
    sortByBytes(holders);
    return holders;
}

} // namespace vramscope
