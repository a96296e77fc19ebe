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

template <class Facts>
const Facts* factsOf(const std::vector<Facts>& facts, const HeapGraph::Node& node, NodeKind kind) {
    return node.kind == kind && node.facts < facts.size() ? &facts[node.facts] : nullptr;
}

} // namespace

template <class Facts>
std::vector<Facts> HeapGraph::readFacts(const std::string& section, const Index& index, NodeKind kind) {
    std::vector<Facts> facts;
    for (std::size_t i = 0; i < countIn<Facts>(section); ++i) {
        const auto node = index.find(facts.emplace_back(itemAt<Facts>(section, i)).address);
        if (node != index.end() && nodes_[node->second].kind == kind)
            nodes_[node->second].facts = static_cast<std::uint32_t>(i);
    }
    return facts;
}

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
    tensors_ = readFacts<heap::Tensor>(sections[heap::Tensors], index, NodeKind::Tensor);
    storages_ = readFacts<heap::Storage>(sections[heap::Storages], index, NodeKind::Storage);
    bounds_ = readFacts<heap::Bound>(sections[heap::Bounds], index, NodeKind::Object);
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
        if (!isRepeat && node.kind() < NodeKind::Namespace)
            unexplained[from] += static_cast<std::int64_t>(node.references);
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
        if (storageOf(node) != nullptr || nodes_[node].kind == NodeKind::GraphNode) reach(node);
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
    return factsOf(tensors_, nodes_[node], NodeKind::Tensor);
}

const heap::Storage* HeapGraph::storageOf(NodeId node) const {
    return factsOf(storages_, nodes_[node], NodeKind::Storage);
}

const heap::Bound* HeapGraph::boundOf(NodeId node) const {
    return factsOf(bounds_, nodes_[node], NodeKind::Object);
}

} // namespace vramscope::census
