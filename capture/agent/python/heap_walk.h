// Finds the instances of some classes without stopping the job for long.
//
// gc.get_objects() holds the GIL for tens of milliseconds. But nearly all objects are in the collector's
// oldest generation, a linked list that between two full collections only loses nodes and grows at its end.
// We walk that without the GIL, and read through the kernel, so that a stale pointer cannot crash us. With
// the GIL, we then check each find and look at the newest objects. On any doubt, we ask gc.get_objects()
// after all.
#pragma once

#include <unordered_set>

#include "capture/agent/python/api.h"

namespace vramscope::agent {

/// All of it needs the GIL.
class HeapWalk {
public:
    explicit HeapWalk(std::vector<python::Object> classes) : classes_(std::move(classes)) {}

    /// Gives up the GIL for the long part. May be left out.
    void lookAhead();
    /// Cuts that short, for when the interpreter exits.
    static void stopForGood();
    /// The collector must be paused.
    std::vector<python::Object> instances();

private:
    class Memory;

    bool findOldestGeneration();
    /// From the last milestone that is still in the list. False if it did not reach the list's end.
    bool walkOn(Memory& memory);
    bool finishWalk(std::vector<python::Object>& found);
    void addInstancesAmong(const python::Object& list, std::vector<python::Object>& found) const;

    std::vector<python::Object> classes_;
    std::unordered_set<std::uintptr_t> types_;
    std::uintptr_t head_ = 0;
    std::optional<std::int64_t> fullCollections_;
    std::vector<std::uintptr_t> finds_;
    std::vector<std::uintptr_t> milestones_; // Nodes from which a broken walk can go on.
};

} // namespace vramscope::agent
