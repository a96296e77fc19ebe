// Gives each storage of a census one owner: the pattern of its best path.
//
// Whether dropping an owner would free a storage is worked out, and not guessed. Only what has its path
// through the owner can die with it. Of that, whatever another reference leads to would live on, and is set
// apart as shared. So the bytes of an owner that is not shared are exactly those that deleting it frees.
#pragma once

#include "capture/host/census/heap_graph.h"
#include "core/ingest/found_owner.h"

namespace vramscope::census {

std::vector<FoundOwner> findOwners(const HeapGraph& graph);

} // namespace vramscope::census
