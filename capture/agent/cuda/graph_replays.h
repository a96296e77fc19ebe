// Before CUDA 13.1 Update 1, a graph's kernels carry wrong correlation ids in every CUPTI session but the
// first. Replays of one graph run in the order of their launches, so counting them finds the right id.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <unordered_set>

namespace vramscope::agent {

class GraphReplays {
public:
    /// `graph` is 0 where CUPTI cannot tell. Replays of all such graphs are taken to start in order.
    void onLaunch(std::uint32_t graph, std::uint32_t correlation) {
        constexpr std::size_t kMostWaiting = 100'000;
        auto& waiting = graphs_[graph].waiting;
        if (waiting.size() < kMostWaiting) waiting.push_back(correlation);
    }

    /// For each node that ran, in order. A node that comes round again begins the next replay.
    std::uint32_t correlationOf(std::uint32_t graph, std::uint64_t node) {
        Graph& known = graphs_[graph];
        if (known.nodes.empty() || known.nodes.contains(node)) {
            auto& waiting = known.waiting.empty() ? graphs_[0].waiting : known.waiting;
            known.nodes.clear();
            known.running = waiting.empty() ? 0 : waiting.front();
            if (!waiting.empty()) waiting.pop_front();
        }
        known.nodes.insert(node);
        return known.running;
    }

private:
    struct Graph {
        std::deque<std::uint32_t> waiting;
        std::uint32_t running = 0;
        std::unordered_set<std::uint64_t> nodes; // Of the running replay.
    };

    std::map<std::uint32_t, Graph> graphs_;
};

} // namespace vramscope::agent
