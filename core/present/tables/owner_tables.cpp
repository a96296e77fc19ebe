#include "core/present/tables/owner_tables.h"

#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/present/words/owners.h"
#include "core/present/words/why_missing.h"

namespace vramscope {
namespace {

HashMap<std::uint64_t, MemoryEventId> largestBlocksOfOwners(const SpaceMemory& memory,
                                                            const Recording& recording, CensusId census) {
    HashMap<std::uint64_t, MemoryEventId> largest;
    for (const auto& [index, owner] : ownersOfBlocks(recording, memory, census)) {
        MemoryEventId& block = largest[owner.index()];
        if (!block ||
            std::pair(memory.events[index].size, index) > std::pair(memory.events[block].size, block.index()))
            block = MemoryEventId(index);
    }
    return largest;
}

std::string shownNameOf(const Recording& recording, const Owner& owner, MemorySpace space) {
    std::vector<std::string> parts{std::string(recording.text(owner.path))};
    if (owner.space != space) parts.push_back(spaceLabel(recording, owner.space));
    if (owner.kind != OwnerKind::Python && owner.kind < OwnerKind::Autograd)
        parts.emplace_back(keyOf(owner.kind));
    parts.emplace_back(recording.text(owner.shapes));
    parts.push_back(remarkOn(recording, owner));
    std::erase(parts, "");
    return joined(parts, "  ·  ");
}

} // namespace

Table ownerTable(const Recording& recording, const Scope& scope) {
    Table table{
        "Owner",
        {{"Holds", Unit::Bytes, "The blocks that have their best path through it. Each block is in one row."},
         {"Frees", Unit::Bytes, "What dropping it alone would free, with its tensors' gradients and graphs.",
          false},
         {"Tensors", Unit::Count, "How many tensors those are.", false},
         {"Change", Unit::BytesChange, "Since the first census.", false}}};
    const MemorySpace space = scope.space.value_or(mainSpace(recording).value_or(kCpu));
    const CensusId census = censusNear(recording, space, scope.moment);
    table.whyEmpty =
        census ? "Nothing was allocated there at this census." : whyMissing(recording, Lack::Census);
    if (!census) return table;
    table.note = describeCensus(recording, census);
    if (const auto account = accountOf(recording, census, space))
        table.note += " " + describeAccount(*account);
    const CensusId first = firstCensusBefore(recording, space, census);
    const OwnerTotals before = totalsOf(recording, ownersIn(recording, first));
    const std::vector<OwnerId> owners = ownersIn(recording, census);
    const OwnerTotals after = totalsOf(recording, owners);
    const auto memory = recording.memory.find(space);
    auto blocks = memory != recording.memory.end() ? largestBlocksOfOwners(memory->second, recording, census)
                                                   : HashMap<std::uint64_t, MemoryEventId>();
    for (const OwnerId id : owners) {
        const Owner& owner = recording.owners[id];
        if (owner.space != space &&
            !(space.isHost() && space.allocator == Allocator::Torch && owner.space.isHost()))
            continue;
        const OwnerKey key = keyOf(recording, owner);
        const MemoryEventId block = blocks[id.index()];
        table.add({shownNameOf(recording, owner, space), std::string(recording.text(owner.path))},
                  {owner.bytes, owner.freedBytes, owner.tensors,
                   first ? totalFor(after, key).bytes - totalFor(before, key).bytes : kUnknownChange},
                  block ? Selection(MemoryEventRef{space, block}) : Selection());
    }
    return table;
}

Table ownerChangeTable(const std::vector<OwnerChange>& changes) {
    Table table{"Owner",
                {{"Change", Unit::BytesChange, "In what it holds."},
                 {"Before", Unit::Bytes, "At the earlier run's last census.", false},
                 {"After", Unit::Bytes, "At the later run's.", false}}};
    for (const OwnerChange& change : changes) {
        const std::string name =
            change.path() + (change.key.space == kCpu ? "" : " on " + spaceKey(change.key.space));
        table.add({name, name},
                  {change.after.bytes - change.before.bytes, change.before.bytes, change.after.bytes});
    }
    table.matchingRows = table.rows.size();
    table.whyEmpty = "No owner holds more or less.";
    return table;
}

} // namespace vramscope
