// Matches what a census found with the blocks that were alive at its moment.
//
// The sizes are the allocator's, and each block goes to exactly one owner. What nothing leads to goes to a
// native one, so the owners of a space add up to its allocated bytes.
#pragma once

#include <map>

#include "core/ingest/found_owner.h"
#include "core/ingest/symbols.h"

namespace vramscope {

/// For each space, the number of its memory events so far.
using Moments = std::map<MemorySpace, std::size_t>;

Moments momentsNow(const Recording& recording);

/// Throws InvalidRow.
CensusId addCensus(Store& store, Symbols& symbols, const Census& census, const Moments& moments,
                   const std::vector<FoundOwner>& owners);

} // namespace vramscope
