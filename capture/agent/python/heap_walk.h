// Finds the instances of some classes without stopping the job for long.
//
// gc.get_objects() holds the GIL for as long as the heap is large. But the cycle collector keeps its objects
// in linked lists, and between two full collections an object only moves to the end of an older one. So
// a walk from the youngest list to the oldest meets every object that lives throughout. We make it without
// the GIL, and read through the kernel, so that a stale pointer cannot crash us. What it finds are addresses,
// each of which is checked with the GIL before it is used.
#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <span>
#include <vector>

#include "capture/agent/python/api.h"
#include "capture/agent/python/turn.h"
#include "capture/agent/runtime/page_copies.h"

namespace vramscope::agent {

/// All of it needs the GIL and a paused collector.
class HeapWalk {
public:
    /// A type that two classes name belongs to the first.
    struct Class {
        std::vector<python::Object> types;
        bool withSubclasses;
    };
    /// For each class, the addresses of its instances.
    using Finds = std::vector<std::vector<std::uintptr_t>>;

    /// Short work that cannot wait for a long walk. `isDue` needs no GIL.
    struct Errand {
        bool (*isDue)();
        std::function<void()> run;
    };

    explicit HeapWalk(const std::vector<Class>& classes);

    /// Without the collector's layout only listAll() works, and no address can be checked.
    bool knowsLayout() const { return !heads_.empty(); }
    std::span<const std::uintptr_t> heads() const { return heads_; }
    /// Gives up the GIL for nearly all of the time. False if it was interrupted, or could not reach the end.
    bool walkAside(Turn& turn, const Errand& errand, Finds& finds) const;
    /// Keeps the GIL, and takes the newest objects first. False if the turn ended before the heap did.
    bool walkBriefly(Turn& turn, Finds& finds) const;
    /// Lists the instances through gc.get_objects(), which holds the GIL throughout.
    Finds listAll() const;
    /// The object, if one of that class is there now. `pages` saves time, and must be of this hold of the
    /// GIL.
    python::Object revive(std::uintptr_t address, std::size_t classIndex, PageCopies* pages = nullptr) const;

private:
    struct Progress;

    void findLists();
    void note(std::uintptr_t object, std::uintptr_t type, Finds& finds) const;
    std::int64_t countReorderings() const;
    /// False if it did not reach the list's end.
    bool walkOn(Progress& progress, std::size_t mostNodes, const std::function<bool()>& mustStop) const;
    bool walkBackwards(std::span<const std::uintptr_t> heads, Turn& turn, Finds& finds) const;
    bool walkList(std::size_t generation, Turn& turn, const Errand& errand, Finds& finds) const;

    std::size_t classCount_;
    tsl::robin_map<std::uintptr_t, std::size_t> classOfType_;
    std::vector<std::uintptr_t> heads_; // Youngest first, and last what gc.freeze() has set aside.
    bool isIncremental_ = false;
};

} // namespace vramscope::agent
