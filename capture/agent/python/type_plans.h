// How to read the instances of each type that a census meets.
//
// The layers that `class` statements add to a type, which are slots and attributes, are read directly. So are
// the commonest containers. For any other type, its own tp_traverse lists the references, and its members
// give them names. None of that runs Python code.
#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <memory>
#include <vector>

#include "capture/agent/python/raw_objects.h"
#include "capture/agent/runtime/graph_buffer.h"

namespace vramscope::agent {

struct TypePlan {
    /// What is left below the layers that Python code has added.
    enum class Body : std::uint8_t {
        None,
        List,
        Tuple,
        Dict,
        Function,
        Frame,
        Generator,
        Deque,
        Cache,
        Other
    };
    using Traverse = int (*)(raw::Address self, int (*visit)(raw::Address, void*), void* argument);
    struct Field {
        std::ptrdiff_t offset;
        protocol::heap::Label label;
    };

    protocol::heap::NodeKind kind = protocol::heap::NodeKind::Object;
    std::uint32_t name = 0;
    Body body = Body::None;
    bool hasManagedDict = false;
    bool keepsKeysTwice = false; // As an OrderedDict does.
    bool isQueue = false;
    std::vector<Field> owned; // Each holds a reference, or null.
    Traverse traverse = nullptr;
    std::vector<Field> named; // What `traverse` may list, or a named tuple's items from the first on.
    protocol::heap::EdgeKind unnamed = protocol::heap::EdgeKind::Inner;
};

class TypePlans {
public:
    /// Says what a type's instances are to PyTorch, going by that type alone and not by its bases.
    using Classifier = std::function<protocol::heap::NodeKind(raw::Address type)>;

    TypePlans(const python_layout::ObjectLayout& layout, GraphBuffer& graph, Classifier classifier);

    const TypePlan& of(raw::Address type) {
        Recent& recent = recent_[type / sizeof(raw::Address) / 2 % recent_.size()];
        if (recent.type != type) recent = {type, &find(type)};
        return *recent.plan;
    }

private:
    struct Recent {
        raw::Address type = 0;
        const TypePlan* plan = nullptr;
    };

    const TypePlan& find(raw::Address type);
    TypePlan make(raw::Address type);
    void addMembers(raw::Address type, std::vector<TypePlan::Field>& fields);
    void addFieldsOfNamedTuple(raw::Address type, std::vector<TypePlan::Field>& fields);
    void planBody(raw::Address base, TypePlan& plan);
    TypePlan::Field attribute(std::ptrdiff_t offset, std::string_view name);

    const python_layout::ObjectLayout& layout_;
    GraphBuffer& graph_;
    Classifier classifier_;
    TypePlan::Traverse traverseOfClasses_;
    tsl::robin_map<raw::Address, std::unique_ptr<TypePlan>, std::hash<raw::Address>, std::equal_to<>,
                   std::allocator<std::pair<raw::Address, std::unique_ptr<TypePlan>>>, false,
                   tsl::rh::prime_growth_policy>
        plans_;
    std::array<Recent, 251> recent_{};
};

} // namespace vramscope::agent
