#pragma once

#include "capture/agent/python/heap_walk.h"

namespace vramscope::agent {

/// The modules, optimizers and tensors that a walk found, by address. Needs the GIL.
struct FoundObjects {
    /// Python may be asked only about a Parameter or a Tensor, which have exactly those types. A subclass
    /// could run the job's code through __torch_function__.
    enum Kind : std::size_t {
        Module,
        Optimizer,
        Parameter,
        Tensor,
        Subclass,
        Storage,
        Context,
        Graph,
        KindCount
    };

    /// Nothing if it has died since.
    python::Object revive(std::uintptr_t address, Kind kind, PageCopies* pages = nullptr) const {
        return isFresh && turn.yields() == yieldsAtWalk ? python::Object::atAddress(address)
                                                        : walk.revive(address, kind, pages);
    }

    const HeapWalk& walk;
    Turn& turn;
    HeapWalk::Finds finds;
    std::size_t unlistedTensors = 0;
    bool isWhole = true;
    bool isFresh = false; // The walk kept the GIL, so all is alive until the turn yields.
    std::uint64_t yieldsAtWalk = turn.yields();
};

} // namespace vramscope::agent
