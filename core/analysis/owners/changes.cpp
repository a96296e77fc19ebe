#include "core/analysis/owners/changes.h"

namespace vramscope {

OwnerKey keyOf(const Recording& recording, const Owner& owner) {
    OwnerKey key{owner.space, {}, owner.kind};
    for (std::string_view rest = recording.text(owner.path); !rest.empty();) {
        const std::size_t end = rest[0] == '[' ? rest.find_first_not_of("-0123456789", 1) : 0;
        const bool isIndex = end > 1 && end < rest.size() && rest[end] == ']';
        key.path += isIndex ? "[*" : rest.substr(0, 1);
        rest.remove_prefix(isIndex ? end : 1);
    }
    return key;
}

OwnerTotals totalsOf(const Recording& recording, const std::vector<OwnerId>& owners) {
    OwnerTotals totals;
    for (const OwnerId id : owners) {
        const Owner& owner = recording.owners[id];
        OwnerTotal& total = totals[keyOf(recording, owner)];
        if (total.path.empty()) total.path = recording.text(owner.path);
        total.bytes = std::min(total.bytes + owner.bytes, INT64_MAX / 8);
        total.tensors = std::min(total.tensors + owner.tensors, INT64_MAX / 8);
        total.graphNodes = std::min(total.graphNodes + owner.graphNodes, INT64_MAX / 8);
        total.items = std::max(total.items, owner.items);
    }
    return totals;
}

OwnerTotal totalFor(const OwnerTotals& totals, const OwnerKey& key) {
    const auto found = totals.find(key);
    return found != totals.end() ? found->second : OwnerTotal();
}

std::vector<OwnerChange> changesBetween(const OwnerTotals& before, const OwnerTotals& after) {
    std::vector<OwnerChange> changes;
    for (const auto& [key, total] : after) changes.push_back({key, totalFor(before, key), total});
    for (const auto& [key, total] : before) {
        if (!after.contains(key)) changes.push_back({key, total, {}});
    }
    std::erase_if(changes,
                  [](const OwnerChange& change) { return change.before.bytes == change.after.bytes; });
    std::ranges::stable_sort(changes, std::greater<>(), [](const OwnerChange& change) {
        return std::abs(change.after.bytes - change.before.bytes);
    });
    return changes;
}

} // namespace vramscope
