#include "core/analysis/path/graph.h"

#include "core/base/sorting.h"

namespace vramscope {

WaitGraph::Node WaitGraph::add(Timestamp time, Moment moment) {
    nodes_.append({time, moment});
    return static_cast<Node>(nodes_.size() - 1);
}

void WaitGraph::link(const Edge& edge) {
    if (precedes(edge.from, edge.to)) edges_.append(edge);
}

void WaitGraph::finish() {
    // The edges are large, so their places are sorted first.
    struct Place {
        Instant end;
        std::uint32_t edge;
    };
    BigArray<Place> places;
    for (std::uint32_t i = 0; i < edges_.size(); ++i) places.append({nodes_[edges_[i].to], i});
    sortNearlySorted(places, [](const Place& a, const Place& b) { return a.end < b.end; });
    for (const Place& place : places) order_.append(place.edge);
}

std::vector<WaitGraph::Edge> WaitGraph::criticalPath() const {
    std::vector<Edge> path;
    if (ends_.empty()) return path;
    Node node = std::ranges::max(ends_, {}, [this](Node end) { return nodes_[end]; });
    for (std::size_t i = order_.size(); i-- > 0;) {
        const Edge* edge = &edges_[order_[i]];
        if (edge->to != node || !edge->isBinding) continue;
        path.push_back(*edge);
        node = edge->from;
    }
    std::ranges::reverse(path);
    return path;
}

std::vector<Duration> WaitGraph::savedWithout(std::size_t questions,
                                              const std::function<std::uint32_t(const Edge&)>& freeIn) const {
    struct Step {
        Node from, to;
        Duration weight;
        std::uint32_t freeIn;
        bool isFirst; // Of those to a node that has a binding edge, whose own time then counts for nothing.
    };
    std::vector<bool> isBound(nodes_.size());
    for (const Edge& edge : edges_) {
        if (edge.isBinding) isBound[edge.to] = true;
    }
    BigArray<Step> steps;
    for (const std::uint32_t place : order_) {
        const Edge& edge = edges_[place];
        steps.append({edge.from, edge.to, edge.weight, freeIn(edge), isBound[edge.to]});
        isBound[edge.to] = false;
    }
    Timestamp before = 0;
    for (const Node end : ends_) before = std::max(before, timeOf(end));

    std::vector<Duration> saved;
    BigArray<Timestamp> times;
    for (std::size_t question = 0; question < questions; ++question) {
        // A node that waited for nothing that is known keeps its time.
        times.clear();
        for (const Instant& node : nodes_) times.append(node.time);
        for (const Step& step : steps)
            times[step.to] =
                std::max(step.isFirst ? 0 : times[step.to],
                         times[step.from] + ((step.freeIn >> question & 1) != 0 ? 0 : step.weight));
        Timestamp after = 0;
        for (const Node end : ends_) after = std::max(after, times[end]);
        saved.push_back(std::max<Duration>(0, before - after));
    }
    return saved;
}

} // namespace vramscope
