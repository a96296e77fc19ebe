#include "core/analysis/path/graph.h"

namespace vramscope {

WaitGraph::Node WaitGraph::add(Timestamp time, Moment moment) {
    nodes_.emplace_back(time, moment);
    return static_cast<Node>(nodes_.size() - 1);
}

void WaitGraph::link(const Edge& edge) {
    if (precedes(edge.from, edge.to)) edges_.push_back(edge);
}

void WaitGraph::finish() {
    std::ranges::stable_sort(edges_, {}, [this](const Edge& edge) { return nodes_[edge.to]; });
}

std::vector<WaitGraph::Edge> WaitGraph::criticalPath() const {
    std::vector<Edge> path;
    if (ends_.empty()) return path;
    Node node = std::ranges::max(ends_, {}, [this](Node end) { return nodes_[end]; });
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
        if (edge->to != node || !edge->isBinding) continue;
        path.push_back(*edge);
        node = edge->from;
    }
    std::ranges::reverse(path);
    return path;
}

Duration WaitGraph::savedWithout(const std::function<bool(const Edge&)>& isFree) const {
    std::vector<Timestamp> times(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) times[i] = nodes_[i].first;
    // A node that waited for nothing that is known keeps its time.
    for (const Edge& edge : edges_) {
        if (edge.isBinding) times[edge.to] = 0;
    }
    for (const Edge& edge : edges_)
        times[edge.to] = std::max(times[edge.to], times[edge.from] + (isFree(edge) ? 0 : edge.weight));
    Timestamp before = 0, after = 0;
    for (const Node end : ends_) {
        before = std::max(before, timeOf(end));
        after = std::max(after, times[end]);
    }
    return std::max<Duration>(0, before - after);
}

} // namespace vramscope
