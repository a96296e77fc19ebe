#include "core/analysis/owners/piles.h"

#include <map>

namespace vramscope {
namespace {

/// As `kept[*]` and `meter.out_*` do.
bool endsInItems(std::string_view container) {
    return container.ends_with(']') || container.ends_with('*');
}

} // namespace

void Pile::takeIn(const Pile& other, std::string path) {
    commonPath = std::move(path);
    owners.insert(owners.end(), other.owners.begin(), other.owners.end());
    for (const auto figure : {&Pile::bytes, &Pile::tensors, &Pile::earlierBytes})
        this->*figure = std::min(this->*figure + other.*figure, INT64_MAX / 8);
}

std::vector<Pile> pilesIn(const Recording& recording, const SpaceMemory& memory, CensusId census) {
    // A list of a few unlike things, such as callbacks, does not make one pile of all that they hold.
    constexpr std::int64_t kFewestItemsToGather = 5;
    std::map<std::string_view, std::vector<OwnerId>> byContainer;
    for (const OwnerId id : ownersIn(recording, census, memory.space)) {
        const Owner& owner = recording.owners[id];
        if (owner.kind != OwnerKind::Native) byContainer[recording.text(owner.container)].push_back(id);
    }
    std::vector<Pile> piles;
    HashMap<std::uint64_t, std::size_t> pileOfOwner;
    for (const auto& [container, owners] : byContainer) {
        const Owner& first = recording.owners[owners[0]];
        if (piles.empty() || piles.back().items < kFewestItemsToGather ||
            !endsInItems(recording.text(piles.back().container)) ||
            !container.starts_with(recording.text(piles.back().container)))
            piles.push_back(
                {.census = census, .container = first.container, .items = first.items, .bound = first.bound});
        Pile& pile = piles.back();
        for (const OwnerId id : owners) {
            pile.owners.push_back(id);
            pile.bytes = std::min(pile.bytes + recording.owners[id].bytes, INT64_MAX / 8);
            pile.tensors = std::min(pile.tensors + recording.owners[id].tensors, INT64_MAX / 8);
            pileOfOwner[id.index()] = piles.size() - 1;
        }
    }
    for (const Holding& holding : memory.holdings) {
        const auto found = holding.block ? pileOfOwner.find(holding.owner.index()) : pileOfOwner.end();
        if (found == pileOfOwner.end()) continue;
        Pile& pile = piles[found->second];
        pile.blocks.push_back(holding.block);
        if (const MemoryEvent& block = memory.events[holding.block];
            block.action == MemoryAction::ExistingBlock) {
            pile.earlierBytes = std::min(pile.earlierBytes + block.size, pile.bytes);
            ++pile.earlierBlocks;
        }
    }
    for (Pile& pile : piles) {
        std::ranges::sort(pile.blocks);
        std::ranges::stable_sort(pile.owners, std::greater<>(),
                                 [&](OwnerId id) { return recording.owners[id].bytes; });
    }
    std::ranges::stable_sort(piles, std::greater<>(), &Pile::bytes);
    return piles;
}

std::string pathOf(const Recording& recording, const Pile& pile) {
    if (!pile.commonPath.empty()) return pile.commonPath;
    const Owner& largest = recording.owners[pile.owners[0]];
    const bool isAlmostAll = largest.bytes >= pile.bytes - pile.bytes / 10;
    std::string_view path = recording.text(isAlmostAll || !pile.container ? largest.path : pile.container);
    if (constexpr std::string_view kGarbage = "(garbage) ";
        path.starts_with(kGarbage) && isLeftAtExit(recording, largest))
        path.remove_prefix(kGarbage.size());
    return std::string(path);
}

bool isSmallView(const Owner& owner) {
    return owner.tensors > 0 && owner.viewedBytes < owner.bytes / 2;
}

} // namespace vramscope
