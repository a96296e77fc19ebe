#include "capture/host/census/heap_graph.h"

#include <cstring>
#include <numeric>

namespace vramscope::census {
namespace {

namespace heap = protocol::heap;

template <class Item>
Item itemAt(const std::string& section, std::size_t index) {
    Item item{};
    std::memcpy(&item, section.data() + index * sizeof item, sizeof item);
    return item;
}

template <class Item>
std::size_t countIn(const std::string& section) {
    return section.size() / sizeof(Item);
}

template <class Facts, class Index>
void readFacts(const std::string& section, const Index& index, HashMap<NodeId, Facts>& facts) {
    for (std::size_t i = 0; i < countIn<Facts>(section); ++i) {
        const auto item = itemAt<Facts>(section, i);
        if (const auto node = index.find(item.address); node != index.end())
            facts.emplace(node->second, item);
    }
}

template <class Facts>
const Facts* factsOf(const HashMap<NodeId, Facts>& facts, NodeId node) {
    const auto found = facts.find(node);
    return found != facts.end() ? &found->second : nullptr;
}

} // namespace

HeapGraph::Adjacency::Adjacency(const std::vector<Edge>& all, std::size_t nodes, NodeId Edge::*end)
    : edges(all.size()), starts(nodes + 1) {
    for (const Edge& edge : all) ++starts[edge.*end];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (auto edge = all.rbegin(); edge != all.rend(); ++edge) edges[--starts[(*edge).*end]] = *edge;
}

HeapGraph::HeapGraph(Sections sections) : text_(std::move(sections[heap::Text])) {
    Index index;
    index.reserve(countIn<heap::Node>(sections[heap::Nodes]));
    for (std::size_t i = 0; i < countIn<heap::Node>(sections[heap::Nodes]); ++i) {
        const auto node = itemAt<heap::Node>(sections[heap::Nodes], i);
        index.emplace(std::uint64_t{node.address}, static_cast<NodeId>(i));
        nodes_.push_back({node.kind() < NodeKind::Count ? node.kind() : NodeKind::Object, false,
                          static_cast<std::uint16_t>(node.references), node.name});
    }
    readFacts(sections[heap::Tensors], index, tensors_);
    readFacts(sections[heap::Storages], index, storages_);
    readFacts(sections[heap::Bounds], index, bounds_);
    std::vector<Edge> edges = readEdges(sections, index);
    sections = {};
    index = {};
    keepWhatMatters(std::move(edges));
}

std::vector<Edge> HeapGraph::readEdges(const Sections& sections, const Index& index) {
    const std::size_t edgeCount = countIn<heap::Edge>(sections[heap::Edges]);
    std::vector<Edge> edges;
    std::vector<std::int64_t> unexplained(size());
    std::size_t next = 0;
    for (NodeId from = 0; from < size(); ++from) {
        const auto node = itemAt<heap::Node>(sections[heap::Nodes], from);
        const bool isRepeat = index.at(node.address) != from;
        if (!isRepeat && node.kind() < NodeKind::Namespace) unexplained[from] += node.references;
        for (; next < std::min<std::size_t>(node.endOfEdges, edgeCount); ++next) {
            const auto edge = itemAt<heap::Edge>(sections[heap::Edges], next);
            const auto target = index.find(std::uint64_t{edge.target});
            if (isRepeat || target == index.end() || edge.label.kind >= EdgeKind::Count ||
                nodes_[target->second].kind >= NodeKind::Namespace)
                continue;
            edges.push_back(edge.label.kind == EdgeKind::HeldBy
                                ? Edge{target->second, from, {EdgeKind::Silent}}
                                : Edge{from, target->second, edge.label});
            unexplained[edges.back().to] -= edge.label.isCounted ? 1 : 0;
        }
    }
    // A pointer on a frame's stack may be stale. It is believed where it explains a reference.
    std::erase_if(edges, [&unexplained](const Edge& edge) {
        return edge.label.kind == EdgeKind::Temporary && unexplained[edge.to]-- <= 0;
    });
    for (NodeId node = 0; node < size(); ++node) nodes_[node].isHeldOutside = unexplained[node] > 0;
    return edges;
}

void HeapGraph::keepWhatMatters(std::vector<Edge> edges) {
    incoming_ = Adjacency(edges, size(), &Edge::to);
    matters_.resize(size());
    std::vector<NodeId> waiting;
    const auto reach = [&](NodeId node) {
        if (!matters_[node]) waiting.push_back(node);
        matters_[node] = true;
    };
    for (NodeId node = 0; node < size(); ++node) {
        if (storages_.contains(node) || nodes_[node].kind == NodeKind::GraphNode) reach(node);
    }
    while (!waiting.empty()) {
        const NodeId node = waiting.back();
        waiting.pop_back();
        for (const Edge& edge : into(node)) reach(edge.from);
    }
    std::erase_if(edges, [this](const Edge& edge) { return !matters_[edge.to]; });
    incoming_ = Adjacency(edges, size(), &Edge::to);
    outgoing_ = Adjacency(edges, size(), &Edge::from);
}

std::string_view HeapGraph::text(std::uint32_t offset) const {
    return offset < text_.size() ? std::string_view(text_.c_str() + offset) : std::string_view();
}

std::string_view HeapGraph::fileOf(NodeId node) const {
    return text(nodes_[node].name + static_cast<std::uint32_t>(nameOf(node).size()) + 1);
}

const heap::Tensor* HeapGraph::tensorOf(NodeId node) const {
    return factsOf(tensors_, node);
}

const heap::Storage* HeapGraph::storageOf(NodeId node) const {
    return factsOf(storages_, node);
}

const heap::Bound* HeapGraph::boundOf(NodeId node) const {
    return factsOf(bounds_, node);
}

} // namespace vramscope::census
