// What waited for what: a graph of the moments on the CPU and on the streams.
#pragma once

#include <functional>
#include "core/analysis/query/selection.h"
#include "core/store/recording.h"

namespace vramscope {

enum class PathCause : std::uint8_t {
    // On the GPU.
    Compute,
    Communication,
    Copy,
    BetweenKernels,
    Launch, // From the call that launches work until that starts.
    // On the CPU.
    Operator,
    OtherCode,
    Data,
    Synchronisation, // What it takes beyond the work that it waits for.
    Allocation,
    HostCollective,
    Interruption, // Compiling, saving or collecting.
    Count
};

constexpr EnumNames<PathCause> namesOf(PathCause) {
    return {"compute",         "communication", "copy",      "between_kernels", "launch",
            "operator",        "other_code",    "data_wait", "synchronisation", "allocation",
            "host_collective", "interruption"};
}

/// What some time goes to. The name is a kernel's, an operator's or a call's, if the cause has any.
struct PathPart {
    PathCause cause = PathCause::OtherCode;
    StringId name;

    auto operator<=>(const PathPart&) const = default;
};

/// As a Selection, in half the room.
using PathEvent = std::variant<std::monostate, SliceId, GpuWorkId>;

inline Selection selectionOf(PathEvent event) {
    return std::visit([](auto id) { return Selection(id); }, event);
}

class WaitGraph {
public:
    using Node = std::uint32_t;

    /// Orders moments that have the same time.
    enum class Moment : std::uint8_t { WorkEnd, OnCpu, WorkStart };

    struct Edge {
        Node from, to;
        Duration weight; // What it would take if nothing else held its end back.
        PathPart part;
        PathEvent event;
    };

    Node add(Timestamp time, Moment moment);
    Timestamp timeOf(Node node) const { return nodes_[node].time; }
    /// Whether an edge can lead from one to the other.
    bool precedes(Node from, Node to) const { return nodes_[from] < nodes_[to]; }
    /// A binding edge is what its end really waited for, and a node's last counts. An edge that leads back in
    /// time is left out.
    void link(const Edge& edge, bool isBinding);
    void markAsEnd(Node node) { ends_.push_back(node); }
    /// After this, only the questions may be asked.
    void finish();

    /// The binding edges that lead to the last end, in order.
    std::vector<const Edge*> criticalPath() const;
    /// For each of up to 32 questions: how much sooner all ends would be reached, were some edges to need no
    /// time. `freeIn` gives a bit for each question in which an edge is one of those. It uses up the edges.
    std::vector<Duration> savedWithout(std::size_t questions,
                                       const std::function<std::uint32_t(const Edge&)>& freeIn);

private:
    struct Instant {
        Timestamp time;
        Moment moment;
        auto operator<=>(const Instant&) const = default;
    };

    BigArray<Instant> nodes_;
    BigArray<Edge> edges_;
    std::vector<bool> isBinding_;   // Apart, since it would make each edge a quarter larger.
    BigArray<std::uint32_t> order_; // Of the edges, by their ends.
    std::vector<Node> ends_;
};

} // namespace vramscope
