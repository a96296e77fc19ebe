// Chooses for each object the one path to it that its user would know best.
//
// That is the cheapest path from a root, at costs that favour the job's own code, public names, and a model's
// own structure. What no root reaches is garbage, and gets a path from a member of the dead cycle that holds
// it.
#pragma once

#include "capture/host/census/heap_graph.h"
#include "core/store/tables/census.h"

namespace vramscope::census {

/// One reference, as a path spells it.
struct Step {
    enum class Form : std::uint8_t {
        None, // It is passed over in silence.
        Attribute,
        Key,
        Number,
        Item,
        Local,
        Temporary,
        Closure,
        Inner,
        Graph,
        // A path starts with one of these.
        Name,
        HeldOutside,
        Exception,
        Garbage,
    };

    Form form = Form::None;
    bool isOfStructure = false; // It leads to a part of a module or an optimizer.
    std::uint32_t index = 0;    // A Number that has no text.
    std::string_view text;
    std::string_view holder; // The name of the type or function that it leads from.
};

class Retainers {
public:
    explicit Retainers(const HeapGraph& graph);

    /// The nodes that matter, each after its parent.
    const std::vector<NodeId>& order() const { return order_; }
    /// Null for the start of a path.
    const Edge* edgeInto(NodeId node) const { return states_[node].edge; }
    NodeId parentOf(NodeId node) const { return edgeInto(node) != nullptr ? edgeInto(node)->from : kNoNode; }
    OwnerKind kindOf(NodeId node) const { return states_[node].kind; }

    Step stepAlong(const Edge& edge) const { return cross(edge).step; }
    /// Of the path that ends with this edge.
    std::uint32_t costAlong(const Edge& edge) const;
    /// For the start of a path.
    Step firstStep(NodeId root) const;

private:
    /// What a dict is to the object that it was reached from.
    enum class Role : std::uint8_t {
        Plain,
        Attributes,
        OfModule,
        OfOptimizer,
        Locals,     // The copy that a debugger has made by reading f_locals.
        EachThread, // In a threading.local, it has a dict of attributes for each thread.
        Submodules,
        Parameters,
        Buffers
    };
    struct State {
        const Edge* edge = nullptr;
        std::uint32_t cost = UINT32_MAX;
        Role role = Role::Plain;
        OwnerKind kind = OwnerKind::Python;
        bool isInGraph = false;
        bool isSettled = false, isPinned = false;
        bool isPartOfModule = false;
    };
    struct Crossing {
        Step step;
        Role role = Role::Plain;
    };
    struct Frontier;

    static Role roleOfMember(std::string_view name);
    void markPartsOfModules();
    bool isActiveException(NodeId node) const;
    void addRoots(Frontier& frontier);
    void addGarbage(Frontier& frontier);
    void spread(Frontier& frontier);
    void relax(const Edge& edge, Frontier& frontier);
    bool isAlsoAttribute(const Edge& key) const;
    Crossing cross(const Edge& edge) const;
    Crossing crossAttribute(NodeId from, std::string_view name) const;
    std::uint32_t costOf(const Edge& edge, const Step& step) const;
    OwnerKind kindAfter(const Edge& edge, const Step& step) const;

    const HeapGraph& graph_;
    std::vector<State> states_;
    std::vector<NodeId> order_;
};

} // namespace vramscope::census
