#include "core/analysis/memory/holders.h"

#include "core/analysis/labels.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/why_missing.h"
#include "core/store/memory_state.h"

namespace vramscope {
namespace {

void sortByBytes(std::vector<Holder>& holders) {
    std::stable_sort(holders.begin(), holders.end(),
                     [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
}

} // namespace

std::string whyNoGroups(const Recording& recording, GroupBy grouping) {
    if (grouping == GroupBy::Site) return recording.operatorCount() == 0 ? whyNoStacks(recording) : "";
    if (grouping == GroupBy::Module && recording.modules.empty())
        return "This recording names no modules. Attach vramscope to the job, or add a trace made with "
               "with_stack=True.";
    if (grouping == GroupBy::Stream && recording.metadata.sourceFormat == "trace" &&
        !recording.metadata.allocator)
        return "A trace does not give the streams of its blocks. Attach vramscope to the job, or add a "
               "snapshot.";
    return {};
}

BlockGrouper::BlockGrouper(const Recording& recording, const DeviceMemory& memory, GroupBy grouping)
    : recording_(recording), memory_(memory), grouping_(grouping) {
    if (grouping == GroupBy::Site) sites_.emplace(recording);
    if (grouping == GroupBy::Category) categories_.emplace(recording, memory);
}

std::uint32_t BlockGrouper::groupOf(MemoryEventId block) {
    const MemoryEvent& event = memory_.events[block];
    if (sites_) return sites_->indexOf(event);
    const auto named = [this](std::uint64_t key, const auto& label) {
        const auto [entry, isNew] = indexes_.try_emplace(key, groups_.size());
        if (isNew) groups_.push_back({{}, label()});
        return entry->second;
    };
    if (categories_) {
        const MemoryCategory category = categories_->of(block);
        return named(static_cast<std::uint64_t>(category), [category] { return categoryLabel(category); });
    }
    if (grouping_ == GroupBy::Stream)
        return named(event.stream, [&event] { return streamLabel(event.stream); });
    if (event.action != MemoryAction::Alloc) return named(UINT64_MAX, [] { return kOlderThanRecording; });
    const SliceId call = event.op ? recording_.slices[event.op].moduleCall : SliceId();
    const ModuleId module = call ? recording_.slices[call].module : ModuleId();
    return named(module.raw(),
                 [&] { return module ? moduleLabel(recording_, module) : "(outside any module)"; });
}

std::vector<Holder> holdersOf(BlockGrouper& grouper, std::span<const MemoryEventId> blocks) {
    const MemoryEvents& events = grouper.memory().events;
    std::vector<Holder> holders;
    for (const MemoryEventId block : blocks) {
        const std::uint32_t group = grouper.groupOf(block);
        if (group >= holders.size()) holders.resize(group + 1);
        Holder& holder = holders[group];
        if (holder.blocks++ == 0) holder.site = grouper[group];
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
    if (unseen > 0) holders.push_back({{{}, "(not listed in the recording)"}, unseen, kUnknown});
    sortByBytes(holders);
    return holders;
}

} // namespace vramscope
