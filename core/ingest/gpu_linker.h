#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "core/ingest/symbols.h"

namespace vramscope {

/// Joins GPU work to the launch that has its correlation id, and puts it on its stream's track.
class GpuLinker {
public:
    GpuLinker(Store& store, Symbols& symbols) : store_(store), symbols_(symbols) {}

    void addLaunch(std::uint64_t correlation, Timestamp time, SliceId op, StackId stack);
    std::optional<Timestamp> launchTimeOf(std::uint64_t correlation) const;
    /// Work comes late and in any order, so it waits for flush().
    void addWork(GpuWork work, MemorySpace space, std::int64_t stream, std::uint64_t correlation);
    /// For work that already has its operator.
    void addLinkedWork(GpuWork work, MemorySpace space, std::int64_t stream);
    void flush();

private:
    struct Launch {
        Timestamp time;
        SliceId op;
        StackId stack;
    };

    Store& store_;
    Symbols& symbols_;
    // Kept after use, because one launch of a CUDA graph starts many kernels.
    std::unordered_map<std::uint64_t, Launch> launches_;
    std::deque<std::uint64_t> launchOrder_;
    std::vector<GpuWork> waiting_;
};

} // namespace vramscope
