#include "core/analysis/findings/examination.h"

#include <set>

#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

bool isOlder(const BlockGroup& group) {
    const Site* site = std::get_if<Site>(&group);
    return site != nullptr && site->wasNotSeen();
}

/// A block from before the recording has no site, so its owner stands in, with all the blocks that it has.
std::vector<Holder> withOwnersOfOlderBlocks(Examination& exam, std::size_t moment) {
    BlockGrouper& owners = exam.owners();
    const std::vector<MemoryEventId> alive = blocksAliveAt(exam.memory, moment);
    std::set<std::uint32_t> standIns;
    for (const MemoryEventId block : alive) {
        const std::uint32_t owner = owners.groupOf(block);
        if (isOlder(exam.sites[exam.sites.groupOf(block)]) && std::get<OwnerPath>(owners[owner]).path)
            standIns.insert(owner);
    }
    std::vector<MemoryEventId> owned;
    std::vector<MemoryEventId> rest;
    for (const MemoryEventId block : alive)
        (standIns.contains(owners.groupOf(block)) ? owned : rest).push_back(block);
    std::vector<Holder> holders = holdersOf(exam.sites, rest);
    std::ranges::move(holdersOf(owners, owned), std::back_inserter(holders));
    std::ranges::stable_sort(holders, std::greater<>(), &Holder::bytes);
    return holders;
}

} // namespace

Examination::Examination(const Recording& recording, MemorySpace space,
                         std::optional<std::int64_t> givenCapacity)
    : recording(recording),
      space(space),
      memory(recording.memory.at(space)),
      capacity(givenCapacity && !space.isHost() ? givenCapacity : recording.deviceInfo(space).capacity),
      sites(recording, memory, GroupBy::Site) {}

void Examination::placeAtCensus(Finding& finding, CensusId census, OwnerKind kind) {
    std::vector<MemoryEventId> blocks;
    for (const auto& [block, owner] : ownersOfBlocks(recording, memory, census)) {
        if (recording.owners[owner].kind == kind) blocks.emplace_back(block);
    }
    std::ranges::sort(blocks);
    finding.space = space;
    finding.time = recording.censuses[census].time;
    finding.subject = blocks.empty() ? MemoryEventId(0) : blocks.back();
    for (const Holder& holder : holdersOf(sites, blocks)) {
        if (locatedSite(holder.group) != nullptr) return blame(finding, holder);
    }
}

BlockGrouper& Examination::categories() {
    return categories_ ? *categories_ : categories_.emplace(recording, memory, GroupBy::Category);
}

BlockGrouper& Examination::owners() {
    return owners_ ? *owners_ : owners_.emplace(recording, memory, GroupBy::Owner);
}

const std::vector<Leak>& Examination::leaks() {
    if (!leaks_)
        leaks_ = recording.metadata.hasLifetimes ? findKeptLeaks(recording, memory) : std::vector<Leak>();
    return *leaks_;
}

std::vector<Holder> Examination::largestHoldersAt(std::size_t moment, RunningHolders* running) {
    constexpr std::size_t kListed = 4;
    const bool hasSites = !lackOfGroups(recording, GroupBy::Site);
    if (!recording.metadata.hasLifetimes || (!hasSites && memory.holdings.empty())) return {};
    std::vector<Holder> holders =
        running != nullptr ? running->largestAt(moment, memory.holdings.empty() ? kListed : SIZE_MAX)
                           : holdersAt(sites, moment);
    if (!memory.holdings.empty() &&
        std::ranges::any_of(holders, [](const Holder& holder) { return isOlder(holder.group); }))
        holders = withOwnersOfOlderBlocks(*this, moment);
    if (!hasSites)
        std::erase_if(holders,
                      [](const Holder& holder) { return std::holds_alternative<Site>(holder.group); });
    holders.resize(std::min(kListed, holders.size()));
    return holders;
}

const WhatIf* Examination::whatIf() {
    if (!whatIf_ && !lackOfReplay(recording, space)) whatIf_.emplace(recording, space);
    return whatIf_ ? &*whatIf_ : nullptr;
}

const plan::Planner* Examination::planner() {
    constexpr std::size_t kMostEvents = 2'000'000;
    if (planner_) return planner_->get();
    planner_.emplace();
    if (memory.events.size() + memory.uses.size() > kMostEvents || recording.phases.empty() ||
        mainSpace(recording) != space || plan::lackOfPlan(recording, space))
        return nullptr;
    // After an OOM only the leaks before it count, and the planner finds those.
    const auto hasLeak = memory.ooms.empty() ? std::optional(!leaks().empty()) : std::nullopt;
    try {
        planner_ = std::make_unique<plan::Planner>(std::array{plan::Run{&recording}}, space,
                                                   plan::Planner::Known{whatIf(), hasLeak});
    } catch (const plan::Refusal&) {
        return nullptr;
    }
    return planner_->get();
}

std::optional<plan::Outcome> Examination::predict(plan::Changes changes) {
    if (capacity != recording.deviceInfo(space).capacity) changes.capacity = capacity;
    try {
        return planner() != nullptr ? std::optional(planner()->predict(changes)) : std::nullopt;
    } catch (const plan::Refusal&) {
        return std::nullopt;
    } catch (const Error&) { // The job's cap needs the device's size.
        return std::nullopt;
    }
}

SettingAdvice Examination::adviseOnSettings(Timestamp time) {
    using Kind = SettingAdvice::Kind;
    if (!overflows.empty()) return {Kind::LeakComesFirst};
    if (whatIf() == nullptr) return {};
    if (!advice_) advice_ = std::make_shared<const Advice>(adviceFrom(*whatIf_));
    if (!advice_->best) return {Kind::NoneHelps, advice_};
    const std::vector<MemoryEventId>& failures = advice_->trials[*advice_->best].failures;
    // The replay ends with the request that failed, so it can pass where the rest of the step would not.
    if (outgrown && !std::ranges::binary_search(failures, outgrown)) return {Kind::PeakComesFirst};
    const auto timeOf = [&](MemoryEventId failure) { return memory.events[failure].time; };
    return {std::ranges::binary_search(failures, time, {}, timeOf) ? Kind::HelpsElsewhere : Kind::Helps,
            advice_};
}

void blame(Finding& finding, const Holder& holder) {
    finding.site = std::get<Site>(holder.group);
    finding.subject = holder.largest;
}

} // namespace vramscope
