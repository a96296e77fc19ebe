#pragma once

#include <deque>

#include "capture/host/census/heap_graph.h"
#include "capture/host/process/host_memory.h"
#include "capture/protocol/ring.h"
#include "core/base/worker_pool.h"
#include "core/ingest/found_owner.h"

namespace vramscope {

/// Turns the graphs among an agent's records into records of owners. The search runs on another thread, so
/// that the ring is read meanwhile.
class CensusFeed {
public:
    using Sink = std::function<void(const protocol::Record&)>;
    /// Is called on another thread, at each census.
    using ReadShares = std::function<std::vector<ShareOfMemory>()>;

    explicit CensusFeed(ReadShares readShares) : readShares_(std::move(readShares)) {}

    /// Returns whether the record was a part of a graph, which nothing else needs.
    bool take(const protocol::Record& record);
    /// Gives the censuses that are done, or all of them.
    void deliver(const Sink& sink, bool waits);

    /// For a request that has been sent, or an OOM.
    void expectOne();
    /// Whether the agent has yet to send one, and still may.
    bool awaitsAgent() const { return protocol::now() < deadline_; }
    /// Whether the agent has left a request unanswered.
    bool isOverdue() const { return deadline_ != 0 && !awaitsAgent(); }
    bool isBusy() const { return awaitsAgent() || !searches_.empty(); }

private:
    struct Search {
        protocol::HeapEnd end;
        std::future<std::vector<FoundOwner>> owners;
        std::future<std::vector<ShareOfMemory>> shares;
    };

    void endGraph(const protocol::HeapEnd& end);

    ReadShares readShares_;
    census::Sections sections_;
    std::uint64_t bytes_ = 0;
    std::int64_t deadline_ = 0;
    bool hasLostOne_ = false;
    std::future<std::vector<ShareOfMemory>> shares_;
    std::deque<Search> searches_;
    WorkerPool workers_{2};
};

} // namespace vramscope
