#pragma once

#include <functional>
#include <string_view>

#include "capture/agent/runtime/mapped_array.h"
#include "capture/agent/runtime/thread_log.h"
#include "capture/protocol/heap_graph.h"

namespace vramscope::agent {

/// A census's graph, from the moment when it is copied until it is sent.
class GraphBuffer {
public:
    explicit GraphBuffer(std::size_t mostBytes) : allowance{mostBytes} { text_.push('\0'); }

    /// Edges belong to the node that is added next.
    void addEdge(std::uintptr_t target, protocol::heap::Label label) { edges_.push({target, label}); }
    bool hasLooseEdges() const { return edges_.size() > claimedEdges_; }
    void addNode(std::uintptr_t address, std::uint64_t references, protocol::heap::NodeKind kind,
                 std::uint32_t name = 0) {
        claimedEdges_ = edges_.size();
        nodes_.push({address, std::min<std::uint64_t>(references, protocol::heap::kMostReferences),
                     static_cast<std::uint32_t>(claimedEdges_), static_cast<std::uint32_t>(kind), name});
    }
    /// Returns its offset, or that of the empty string if there is no room.
    std::uint32_t addText(std::string_view text);
    void add(const protocol::heap::Tensor& tensor) { tensors_.push(tensor); }
    void add(const protocol::heap::Storage& storage) { storages_.push(storage); }
    void add(const protocol::heap::Bound& bound) { bounds_.push(bound); }

    /// Writes it to the ring, no faster than the host reads. Returns its bytes, or 0 if `mustStop` said so.
    std::uint64_t send(ThreadLog& log, const std::function<bool()>& mustStop) const;

    Allowance allowance;

private:
    MappedArray<protocol::heap::Node> nodes_{allowance};
    MappedArray<protocol::heap::Edge> edges_{allowance};
    MappedArray<char> text_{allowance};
    MappedArray<protocol::heap::Tensor> tensors_{allowance};
    MappedArray<protocol::heap::Storage> storages_{allowance};
    MappedArray<protocol::heap::Bound> bounds_{allowance};
    std::size_t claimedEdges_ = 0;
};

} // namespace vramscope::agent
