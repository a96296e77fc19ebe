// How the owners of two censuses differ. They may be of two recordings.
#pragma once

#include <map>

#include "core/store/recording.h"

namespace vramscope {

/// What makes two rows the same owner. Indices are left out, since they move as a container fills, and
/// so is who else holds the blocks.
struct OwnerKey {
    MemorySpace space;
    std::string path;
    OwnerKind kind;

    auto tied() const { return std::tie(space, path, kind); }
    bool operator<(const OwnerKey& other) const { return tied() < other.tied(); }
};

struct OwnerTotal {
    std::string path; // As its census has it.
    std::int64_t bytes = 0, tensors = 0, graphNodes = 0, items = 0;
};

using OwnerTotals = std::map<OwnerKey, OwnerTotal>;

OwnerKey keyOf(const Recording& recording, const Owner& owner);
OwnerTotals totalsOf(const Recording& recording, const std::vector<OwnerId>& owners);
/// All 0 for an owner that they lack.
OwnerTotal totalFor(const OwnerTotals& totals, const OwnerKey& key);

struct OwnerChange {
    OwnerKey key;
    OwnerTotal before, after;

    const std::string& path() const { return after.path.empty() ? before.path : after.path; }
};

/// Those whose bytes differ, the most first.
std::vector<OwnerChange> changesBetween(const OwnerTotals& before, const OwnerTotals& after);

} // namespace vramscope
