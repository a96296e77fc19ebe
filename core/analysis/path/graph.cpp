#include "core/analysis/path/graph.h"

#include "core/base/sorting.h"

namespace vramscope {

WaitGraph::Node WaitGraph::add(Timestamp time, Moment moment) {
    nodes_.append({time, moment});
    return static_cast<Node>(nodes_.size() - 1);
}

void WaitGraph::link(const Edge& edge, bool isBinding) {
    if (!precedes(edge.from, edge.to)) return;
    edges_.append(edge);
    isBinding_.push_back(isBinding);
}

void WaitGraph::finish() {
    // The edges are large, so their places are sorted first.
    struct Place {
        Timestamp time;
        std::uint32_t edge;
        Moment moment;
    };
    BigArray<Place> places;
    for (std::uint32_t i = 0; i < edges_.size(); ++i) {
        const Instant& end = nodes_[edges_[i].to];
        places.append({end.time, i, end.moment});
    }
    sortNearlySorted(places, [](const Place& a, const Place& b) {
        return Instant{a.time, a.moment} < Instant{b.time, b.moment};
    });
    for (const Place& place : places) order_.append(place.edge);
}

std::vector<const WaitGraph::Edge*> WaitGraph::criticalPath() const {
    std::vector<const Edge*> path;
    if (ends_.empty()) return path;
    Node node = std::ranges::max(ends_, {}, [this](Node end) { return nodes_[end]; });
    for (std::size_t i = order_.size(); i-- > 0;) {
        const Edge* edge = &edges_[order_[i]];
        if (edge->to != node || !isBinding_[order_[i]]) continue;
        path.push_back(edge);
        node = edge->from;
    }
    std::ranges::reverse(path);
    return path;
}

std::vector<Duration> WaitGraph::savedWithout(std::size_t questions,
                                              const std::function<std::uint32_t(const Edge&)>& freeIn) {
    struct Step {
        Node from, to;
        Duration weight;
        std::uint32_t freeIn;
        /// Of those to a node that has a binding edge, whose own time then counts for nothing.
        bool isFirst = false;
    };
    std::vector<bool> isBound(nodes_.size());
    for (std::size_t i = 0; i < edges_.size(); ++i) {
        if (isBinding_[i]) isBound[edges_[i].to] = true;
    }
    BigArray<Step> steps;
    for (const std::uint32_t place : order_) {
        const Edge& edge = edges_[place];
        steps.appendUnset() = {edge.from, edge.to, edge.weight, freeIn(edge), isBound[edge.to]};
        isBound[edge.to] = false;
    }
    order_ = {};
    Timestamp before = 0;
    for (const Node end : ends_) before = std::max(before, timeOf(end));

    // Each step waits for the one before, so a pass answers several questions in nearly the time of one.
    constexpr std::size_t kAtOnce = 4;
    std::vector<Duration> saved;
    auto times = BigArray<std::array<Timestamp, kAtOnce>>::inPlaceOf(std::move(edges_));
    for (std::size_t first = 0; first < questions; first += kAtOnce) {
        // A node that waited for nothing that is known keeps its time.
        times.clear();
        for (const Instant& node : nodes_) times.appendUnset().fill(node.time);
        for (const Step step : steps) {
#pragma GCC unroll 4
            for (std::size_t i = 0; i < kAtOnce; ++i) {
                const Duration weight = step.weight * (~step.freeIn >> (first + i) & 1);
                Timestamp& time = times[step.to][i];
                time = std::max(step.isFirst ? 0 : time, times[step.from][i] + weight);
            }
        }
        for (std::size_t i = 0; i < std::min(kAtOnce, questions - first); ++i) {
            Timestamp after = 0;
            for (const Node end : ends_) after = std::max(after, times[end][i]);
            saved.push_back(std::max<Duration>(0, before - after));
        }
    }
    return saved;
}

} // namespace vramscope
