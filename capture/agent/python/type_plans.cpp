#include "capture/agent/python/type_plans.h"

#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"

namespace vramscope::agent {
namespace {

using protocol::heap::EdgeKind;
using protocol::heap::NodeKind;

TypePlan::Traverse traverseOf(raw::Address type) {
    return type != 0 ? raw::read<TypePlan::Traverse>(type, python_layout::kTypeTraverse) : nullptr;
}

/// The traversal of these takes locks, and in older PyTorch hides the attributes of a tensor that C++ shares.
bool mustNotBeTraversed(NodeKind kind) {
    return kind >= NodeKind::TensorObject && kind <= NodeKind::StorageObject;
}

} // namespace

TypePlans::TypePlans(const python_layout::ObjectLayout& layout, GraphBuffer& graph, Classifier classifier)
    : layout_(layout),
      graph_(graph),
      classifier_(std::move(classifier)),
      traverseOfClasses_(
          traverseOf(python::Object::imported("_frozen_importlib").global("ModuleSpec").address())) {}

const TypePlan& TypePlans::find(raw::Address type) {
    std::unique_ptr<TypePlan>& plan = plans_[type];
    if (!plan) plan = std::make_unique<TypePlan>(make(type));
    return *plan;
}

TypePlan::Field TypePlans::attribute(std::ptrdiff_t offset, std::string_view name) {
    if (name == "__dict__") return {offset, {EdgeKind::Attributes}};
    return {offset, {EdgeKind::Attribute, true, graph_.addText(name)}};
}

void TypePlans::addMembers(raw::Address type, std::vector<TypePlan::Field>& fields) {
    using python_layout::Member;
    for (const auto* member = raw::read<const Member*>(type, python_layout::kTypeMembers);
         member != nullptr && member->name != nullptr; ++member) {
        if (member->type == Member::kObject || member->type == Member::kObjectOrError)
            fields.push_back(attribute(member->offset, member->name));
    }
}

void TypePlans::addFieldsOfNamedTuple(raw::Address type, std::vector<TypePlan::Field>& fields) {
    using python::Object;
    for (; fields.empty() && raw::hasFlag(type, python_layout::kIsHeapType); type = raw::baseOf(type)) {
        const Object names = Object::atAddress(raw::read(type, python_layout::kTypeDict)).item("_fields");
        if (!names || raw::nameOfType(raw::typeOf(names.address())) != "tuple") continue;
        const raw::Address first = names.address() + raw::sizeOfInstances(raw::typeOf(names.address()));
        for (std::size_t i = 0; i < raw::lengthOf(names.address()); ++i) {
            const auto offset = static_cast<std::ptrdiff_t>(i) * raw::kWord;
            if (const raw::Address name = raw::read(first, offset);
                raw::nameOfType(raw::typeOf(name)) == "str")
                fields.push_back(attribute(offset, python_frames::textOf(name)));
        }
    }
}

TypePlan TypePlans::make(raw::Address type) {
    using namespace python_layout;
    TypePlan plan{.name = graph_.addText(raw::nameOfType(type))};
    // A class with several bases has only one in its chain, so the kind goes by the order of resolution.
    for (const raw::Address ancestor : python::Object::atAddress(type).ancestors()) {
        if (plan.kind == NodeKind::Object) plan.kind = classifier_(ancestor);
        plan.isQueue |= raw::nameOfType(ancestor) == "Queue";
    }
    const auto isLayer = [&](raw::Address each) {
        return raw::hasFlag(each, kIsHeapType) &&
               (mustNotBeTraversed(plan.kind) || traverseOf(each) == traverseOfClasses_);
    };
    raw::Address base = type;
    for (; isLayer(base); base = raw::baseOf(base)) addMembers(base, plan.owned);
    if (!mustNotBeTraversed(plan.kind)) planBody(base, plan);
    if (plan.body == TypePlan::Body::Tuple) addFieldsOfNamedTuple(type, plan.named);

    const bool traverses = plan.body > TypePlan::Body::Dict;
    const auto dictOffset = raw::read<std::ptrdiff_t>(type, kTypeDictOffset);
    if (dictOffset > 0) {
        const bool isOfBase = traverses && dictOffset == raw::read<std::ptrdiff_t>(base, kTypeDictOffset);
        (isOfBase ? plan.named : plan.owned).push_back({dictOffset, {EdgeKind::Attributes}});
    } else if (layout_.values != Values::Nowhere && raw::hasFlag(type, kHasManagedDict)) {
        plan.hasManagedDict = !traverses || !raw::hasFlag(base, kHasManagedDict);
    }
    return plan;
}

void TypePlans::planBody(raw::Address base, TypePlan& plan) {
    using namespace python_layout;
    using Body = TypePlan::Body;
    constexpr std::array<std::pair<std::string_view, Body>, 12> kBodies{{
        {"list", Body::List},
        {"tuple", Body::Tuple},
        {"dict", Body::Dict},
        {"collections.OrderedDict", Body::Dict},
        {"collections.defaultdict", Body::Dict},
        {"function", Body::Function},
        {"frame", Body::Frame},
        {"generator", Body::Generator},
        {"coroutine", Body::Generator},
        {"async_generator", Body::Generator},
        {"collections.deque", Body::Deque},
        {"functools._lru_cache_wrapper", Body::Cache},
    }};
    if (!raw::hasFlag(base, kIsCollected) || traverseOf(base) == nullptr) return;
    const std::string_view name = raw::nameOfType(base);
    const auto* known = std::ranges::find(kBodies, name, &decltype(kBodies)::value_type::first);
    plan.body = known != kBodies.end() ? known->second : Body::Other;
    plan.keepsKeysTwice = name == "collections.OrderedDict";
    if (name == "collections.defaultdict") addMembers(base, plan.owned);
    if (plan.body <= Body::Dict) return;

    plan.traverse = traverseOf(base);
    if (plan.body == Body::Deque || plan.body == Body::Cache || name == "set" || name == "frozenset" ||
        name == "_queue.SimpleQueue")
        plan.unnamed = EdgeKind::Item;
    if (name == "cell") plan.kind = NodeKind::Cell;
    if (name == "traceback") plan.kind = NodeKind::Traceback;
    if (plan.body == Body::Frame || plan.body == Body::Generator) plan.kind = NodeKind::Frame;
    if (plan.kind == NodeKind::Cell || plan.kind == NodeKind::Traceback) plan.unnamed = EdgeKind::Silent;
    if (plan.unnamed != EdgeKind::Inner || plan.kind == NodeKind::Frame) return;

    for (raw::Address each = base; each != 0; each = raw::baseOf(each)) addMembers(each, plan.named);
    const auto addInARow = [&](std::ptrdiff_t offset, std::initializer_list<const char*> names) {
        for (const char* each : names)
            plan.named.push_back(attribute(std::exchange(offset, offset + sizeof(raw::Address)), each));
    };
    if (plan.body == Body::Function) addInARow(kFunctionDefaults, {"__defaults__", "__kwdefaults__"});
    if (raw::hasFlag(base, kIsException)) {
        addInARow(kExceptionArguments, {"args"});
        addInARow(layout_.traceback, {"__traceback__", "__context__", "__cause__"});
    }
}

} // namespace vramscope::agent
