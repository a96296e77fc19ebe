// A census's graph as the agent sent it, checked and indexed. It trusts nothing in the bytes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "capture/protocol/heap_graph.h"
#include "core/base/hash_map.h"

namespace vramscope::census {

using protocol::heap::EdgeKind;
using protocol::heap::NodeKind;
using Sections = std::array<std::string, protocol::heap::SectionCount>;

using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = UINT32_MAX;

/// A tensor, a storage or a part of a graph, in C++ or as its Python object.
inline bool isOfTorch(NodeKind kind) {
    return kind >= NodeKind::TensorObject && kind <= NodeKind::SavedList;
}

struct Edge {
    NodeId from = kNoNode, to = kNoNode;
    protocol::heap::Label label{};
};

class HeapGraph {
public:
    struct Node {
        NodeKind kind;
        bool isHeldOutside;  // It has more references than the graph shows.
        std::uint16_t depth; // Of a running frame, counted from the innermost of its thread.
        std::uint32_t name;
        std::uint32_t facts =
            UINT32_MAX; // Its place among the tensors, storages or bounds, as its kind says.
    };

    /// Keeps only the edges that lead, in the end, to a storage or an autograd node.
    explicit HeapGraph(Sections sections);

    std::size_t size() const { return nodes_.size(); }
    const Node& operator[](NodeId node) const { return nodes_[node]; }
    /// Whether it leads to a storage or an autograd node.
    bool matters(NodeId node) const { return matters_[node]; }
    std::span<const Edge> from(NodeId node) const { return outgoing_.of(node); }
    std::span<const Edge> into(NodeId node) const { return incoming_.of(node); }

    std::string_view text(std::uint32_t offset) const;
    std::string_view nameOf(NodeId node) const { return text(nodes_[node].name); }
    /// Of a frame or a namespace.
    std::string_view fileOf(NodeId node) const;

    // Each is null for a node that has none.
    const protocol::heap::Tensor* tensorOf(NodeId node) const;
    const protocol::heap::Storage* storageOf(NodeId node) const;
    const protocol::heap::Bound* boundOf(NodeId node) const;

private:
    struct Adjacency {
        std::vector<Edge> edges;
        std::vector<std::uint32_t> starts;

        Adjacency() = default;
        Adjacency(const std::vector<Edge>& all, std::size_t nodes, NodeId Edge::*end);
        std::span<const Edge> of(NodeId node) const {
            return {edges.data() + starts[node], edges.data() + starts[node + 1]};
        }
    };
    using Index = HashMap<std::uint64_t, NodeId>;

    template <class Facts>
    std::vector<Facts> readFacts(const std::string& section, const Index& index, NodeKind kind);
    std::vector<Edge> readEdges(const Sections& sections, const Index& index);
    void keepWhatMatters(std::vector<Edge> edges);

    std::string text_;
    std::vector<Node> nodes_;
    std::vector<bool> matters_;
    Adjacency outgoing_, incoming_;
    std::vector<protocol::heap::Tensor> tensors_;
    std::vector<protocol::heap::Storage> storages_;
    std::vector<protocol::heap::Bound> bounds_;
};

} // namespace vramscope::census
