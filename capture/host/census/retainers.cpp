#include "capture/host/census/retainers.h"

#include <algorithm>
#include <queue>

#include "capture/host/census/shapes.h"
#include "core/torch/frames.h"

namespace vramscope::census {
namespace {

using Form = Step::Form;

// The costs of a path's start. A plain attribute, key or index costs 2.
constexpr std::uint32_t kOwnModule = 3, kOwnFrame = 1, kEachOuterFrame = 3, kLibraryFrame = 40,
                        kLibraryModule = 60;
constexpr std::uint32_t kActiveException = 30, kOutside = 3000;
// Those of its steps.
constexpr std::uint32_t kPlain = 2, kPrivate = 3, kSelf = 6, kClosure = 6, kUnnamed = 12;
constexpr std::uint32_t kSideDoorOfModule = 50; // Such as an optimizer's list of the parameters.
constexpr std::uint32_t kSmallView = 20, kBaseOfView = 30, kTemporary = 500, kIntoGraph = 1000;

bool isMain(std::string_view module) {
    return module == "__main__" || module == "__mp_main__";
}

} // namespace

struct Retainers::Frontier {
    /// Among equals the first to be offered comes first, so that the items of a list go the same way.
    using Entry = std::tuple<std::uint32_t, std::uint32_t, NodeId>;

    void offer(NodeId node, std::uint32_t cost) { queue.emplace(cost, offers++, node); }

    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    std::uint32_t offers = 0;
};

Retainers::Retainers(const HeapGraph& graph) : graph_(graph), states_(graph.size()) {
    markPartsOfModules();
    Frontier frontier;
    addRoots(frontier);
    spread(frontier);
    addGarbage(frontier);
}

Retainers::Role Retainers::roleOfMember(std::string_view name) {
    return name == "_modules"      ? Role::Submodules
           : name == "_parameters" ? Role::Parameters
           : name == "_buffers"    ? Role::Buffers
                                   : Role::Plain;
}

void Retainers::markPartsOfModules() {
    const auto markMembers = [this](NodeId holder) {
        for (const Edge& edge : graph_.from(holder)) {
            if (edge.label.kind > EdgeKind::Key || roleOfMember(graph_.text(edge.label.value)) == Role::Plain)
                continue;
            for (const Edge& part : graph_.from(edge.to)) states_[part.to].isPartOfModule = true;
        }
    };
    for (NodeId node = 0; node < graph_.size(); ++node) {
        if (graph_[node].kind != NodeKind::Module) continue;
        markMembers(node);
        for (const Edge& edge : graph_.from(node)) {
            if (edge.label.kind == EdgeKind::Attributes) markMembers(edge.to);
        }
    }
}

// While an `except` block runs, its thread holds the exception.
bool Retainers::isActiveException(NodeId node) const {
    return std::ranges::any_of(graph_.from(node), [this](const Edge& edge) {
        return edge.label.kind == EdgeKind::Attribute && graph_.text(edge.label.value) == "__traceback__";
    });
}

void Retainers::addRoots(Frontier& frontier) {
    std::uint32_t ownFrames = 0;
    std::uint32_t allFrames = 0;
    // Backwards, so that each thread's outermost frame comes first.
    for (auto node = static_cast<NodeId>(graph_.size()); node-- > 0;) {
        const NodeKind kind = graph_[node].kind;
        State& state = states_[node];
        const bool isOwn = kind >= NodeKind::Namespace && !graph_.fileOf(node).empty() &&
                           homeOf(graph_.fileOf(node), 1) == FrameHome::Job;
        std::uint32_t cost =
            graph_[node].isHeldOutside && isActiveException(node) ? kActiveException : kOutside;
        // Everyone knows sys.last_traceback, and few the other names that a notebook has for it.
        if (kind == NodeKind::Namespace)
            cost = isMain(graph_.nameOf(node))             ? 0
                   : isOwn || graph_.nameOf(node) == "sys" ? kOwnModule
                                                           : kLibraryModule;
        if (kind == NodeKind::RunningFrame) {
            // An outer frame lasts longer, so two censuses are likelier to agree on it.
            cost = isOwn ? std::min(kLibraryFrame, kOwnFrame + kEachOuterFrame * ownFrames)
                         : std::min(2 * kLibraryFrame, kLibraryFrame + kPlain * allFrames);
            const bool endsThread = graph_[node].depth == 0;
            ownFrames = endsThread ? 0 : ownFrames + (isOwn ? 1 : 0);
            allFrames = endsThread ? 0 : allFrames + 1;
        }
        if (!graph_.matters(node) || state.isPinned ||
            (kind < NodeKind::Namespace && !graph_[node].isHeldOutside))
            continue;
        // What only C++ holds is tried last, since Python may lead to it through an object that is held
        // outside.
        state.cost = isOfTorch(kind) ? 2 * cost + (kind == NodeKind::Storage ? 2 * kIntoGraph : 0) : cost;
        state.kind = isOfTorch(kind) ? OwnerKind::Native : OwnerKind::Python;
        frontier.offer(node, state.cost);
        // A module's globals go by the module's name, however many others have imported it.
        for (const Edge& edge : kind == NodeKind::Namespace ? graph_.from(node) : std::span<const Edge>()) {
            if (states_[edge.to].isPinned && states_[edge.to].cost <= cost) continue;
            states_[edge.to] = {&edge, cost, Role::Attributes};
            states_[edge.to].isPinned = true;
            frontier.offer(edge.to, cost);
        }
    }
}

// The last object that a depth-first search finishes is in a cycle that nothing else leads to.
void Retainers::addGarbage(Frontier& frontier) {
    std::vector<NodeId> finished;
    std::vector<bool> isSeen(graph_.size());
    std::vector<std::pair<NodeId, std::size_t>> stack;
    const auto enter = [&](NodeId node) {
        if (!graph_.matters(node) || states_[node].isSettled || isSeen[node]) return;
        isSeen[node] = true;
        stack.emplace_back(node, 0);
    };
    // An instance of a class makes a better start than its dict, or than a tensor in the cycle.
    const auto isTelling = [this](NodeId node) {
        const std::string_view name = graph_.nameOf(node);
        return !isOfTorch(graph_[node].kind) && graph_[node].kind != NodeKind::Cell && name != "dict" &&
               name != "list" && name != "tuple" && graph_[node].kind != NodeKind::Traceback;
    };
    for (const bool wantsTelling : {true, false}) {
        for (NodeId start = 0; start < graph_.size(); ++start) {
            if (graph_.matters(start) && (!wantsTelling || isTelling(start))) enter(start);
            while (!stack.empty()) {
                const auto [node, next] = stack.back();
                if (next < graph_.from(node).size()) {
                    ++stack.back().second;
                    enter(graph_.from(node)[next].to);
                } else {
                    finished.push_back(node);
                    stack.pop_back();
                }
            }
        }
    }
    for (auto node = finished.rbegin(); node != finished.rend(); ++node) {
        if (states_[*node].isSettled) continue;
        // With no reference at all, it was freed or made while the census was read.
        states_[*node] = {.cost = 0,
                          .kind = graph_.into(*node).empty() ? OwnerKind::Native : OwnerKind::Garbage};
        frontier.offer(*node, 0);
        spread(frontier);
    }
}

void Retainers::spread(Frontier& frontier) {
    while (!frontier.queue.empty()) {
        const NodeId node = std::get<2>(frontier.queue.top());
        frontier.queue.pop();
        if (std::exchange(states_[node].isSettled, true)) continue;
        order_.push_back(node);
        for (const Edge& edge : graph_.from(node)) relax(edge, frontier);
    }
}

void Retainers::relax(const Edge& edge, Frontier& frontier) {
    State& target = states_[edge.to];
    if (target.isSettled || target.isPinned) return;
    const State& source = states_[edge.from];
    const auto [step, role] = cross(edge);
    const std::uint32_t cost = costAlong(edge);
    if (cost >= target.cost) return;
    target.edge = &edge;
    target.cost = cost;
    target.role = role;
    target.kind = kindAfter(edge, step);
    target.isInGraph = source.isInGraph || step.form == Form::Graph;
    frontier.offer(edge.to, cost);
}

std::uint32_t Retainers::costAlong(const Edge& edge) const {
    return std::min(states_[edge.from].cost, UINT32_MAX / 2) + costOf(edge, stepAlong(edge));
}

Retainers::Crossing Retainers::crossAttribute(NodeId from, std::string_view name) const {
    const Role role = states_[from].role;
    const NodeKind kind = graph_[from].kind;
    if (const Role member = roleOfMember(name);
        member != Role::Plain && (kind == NodeKind::Module || role == Role::OfModule))
        return {{}, member};
    const NodeId holder = role != Role::Plain && parentOf(from) != kNoNode ? parentOf(from) : from;
    return {{.form = Form::Attribute,
             .isOfStructure = kind == NodeKind::Optimizer || role == Role::OfOptimizer,
             .text = name,
             .holder = graph_.nameOf(holder)}};
}

// An output of transformers has each tensor both as a key and as an attribute, and they go together.
bool Retainers::isAlsoAttribute(const Edge& key) const {
    constexpr std::size_t kMostHolders = 16;
    if (graph_.nameOf(key.from) == "dict" || graph_.into(key.to).size() > kMostHolders) return false;
    return std::ranges::any_of(graph_.into(key.to), [&](const Edge& other) {
        const std::span<const Edge> holders = graph_.into(other.from);
        const bool isOfSameObject = other.label.kind == EdgeKind::Attribute
                                        ? other.from == key.from
                                        : other.label.kind == EdgeKind::Key && holders.size() == 1 &&
                                              holders[0].from == key.from &&
                                              holders[0].label.kind == EdgeKind::Attributes;
        return isOfSameObject && graph_.text(other.label.value) == graph_.text(key.label.value);
    });
}

Retainers::Crossing Retainers::cross(const Edge& edge) const {
    const State& source = states_[edge.from];
    if (source.isInGraph) return {};
    const NodeKind kind = graph_[edge.from].kind;
    const std::string_view text = edge.label.kind < EdgeKind::Index ? graph_.text(edge.label.value) : "";
    const auto as = [&](Form form) {
        return Crossing{{.form = form, .text = text, .holder = graph_.nameOf(edge.from)}};
    };
    switch (edge.label.kind) {
    case EdgeKind::Attribute:
        return crossAttribute(edge.from, text);
    case EdgeKind::Key:
        if (source.role == Role::Locals)
            return {{.form = Form::Local, .text = text, .holder = graph_.nameOf(parentOf(edge.from))}};
        if (source.role < Role::Submodules)
            return source.role == Role::Plain && !isAlsoAttribute(edge) ? as(Form::Key)
                                                                        : crossAttribute(edge.from, text);
        return {{.form = text.find_first_not_of("0123456789") == std::string_view::npos ? Form::Number
                                                                                        : Form::Attribute,
                 .isOfStructure = true,
                 .text = text}};
    case EdgeKind::NumberKey:
        return as(Form::Number);
    case EdgeKind::Index:
        return {{.form = Form::Number, .index = edge.label.value}};
    case EdgeKind::Item:
        return source.role == Role::EachThread ? Crossing{{}, Role::Attributes} : as(Form::Item);
    case EdgeKind::Local:
        return as(Form::Local);
    case EdgeKind::Temporary:
        return as(Form::Temporary);
    case EdgeKind::Closure:
        return as(Form::Closure);
    case EdgeKind::Inner:
        if (kind == NodeKind::Frame && graph_.nameOf(edge.to) == "dict") return {{}, Role::Locals};
        if (graph_.nameOf(edge.from) == "_thread._local" && graph_.nameOf(edge.to) == "dict")
            return {{}, Role::EachThread};
        // As from a task to its coroutine, whose own name follows.
        return graph_[edge.to].kind == NodeKind::Frame ? Crossing{} : as(Form::Inner);
    case EdgeKind::Attributes:
        return {{},
                kind == NodeKind::Module      ? Role::OfModule
                : kind == NodeKind::Optimizer ? Role::OfOptimizer
                                              : Role::Attributes};
    case EdgeKind::Gradient:
        return {{.form = Form::Attribute, .text = "grad"}};
    case EdgeKind::Graph:
        return {{Form::Graph}};
    default:
        return {{graph_[edge.to].kind == NodeKind::GraphNode ? Form::Graph : Form::None}};
    }
}

std::uint32_t Retainers::costOf(const Edge& edge, const Step& step) const {
    const bool isFromModule = states_[edge.from].role >= Role::Submodules;
    if (isFromModule || edge.label.kind == EdgeKind::Gradient) return 0;
    std::uint32_t cost =
        states_[edge.to].isPartOfModule && !isOfTorch(graph_[edge.from].kind) ? kSideDoorOfModule : 0;
    if (edge.label.kind == EdgeKind::Base) cost += kBaseOfView;
    if (const auto* tensor = graph_.tensorOf(edge.from);
        tensor != nullptr && edge.label.kind == EdgeKind::Silent) {
        const auto* storage = graph_.storageOf(edge.to);
        if (storage != nullptr && bytesOf(*tensor, *storage) < storage->bytes) cost += kSmallView;
    }
    switch (step.form) {
    case Form::None:
        return cost;
    case Form::Attribute:
    case Form::Local:
        return cost + kPlain + (step.text.starts_with('_') ? kPrivate : 0) +
               (step.text == "self" ? kSelf : 0);
    case Form::Closure:
        return cost + kClosure;
    case Form::Inner:
        return cost + kUnnamed;
    case Form::Temporary:
        return cost + kTemporary;
    case Form::Graph:
        return cost + kIntoGraph;
    default:
        return cost + kPlain;
    }
}

OwnerKind Retainers::kindAfter(const Edge& edge, const Step& step) const {
    const State& source = states_[edge.from];
    const NodeKind target = graph_[edge.to].kind;
    // Whatever these hold, it is they that must go.
    if (source.kind == OwnerKind::Garbage || source.kind == OwnerKind::Traceback) return source.kind;
    if (source.isInGraph || step.form == Form::Graph) return OwnerKind::Autograd;
    if (target == NodeKind::Traceback) return OwnerKind::Traceback;
    if (edge.label.kind == EdgeKind::Gradient ||
        (source.kind == OwnerKind::Parameter && step.text.ends_with("_grad")))
        return OwnerKind::Gradient;
    if (source.role == Role::Parameters || target == NodeKind::ParameterObject) return OwnerKind::Parameter;
    if (source.role == Role::Buffers) return OwnerKind::Buffer;
    if (graph_[edge.from].kind == NodeKind::Optimizer) return OwnerKind::Optimizer;
    return target == NodeKind::Module || (source.kind == OwnerKind::Native && step.form != Form::None)
               ? OwnerKind::Python
               : source.kind;
}

Step Retainers::firstStep(NodeId root) const {
    const NodeKind kind = graph_[root].kind;
    const std::string_view name = graph_.nameOf(root);
    if (kindOf(root) == OwnerKind::Garbage)
        return {.form = Form::Garbage,
                .text = isOfTorch(kind)           ? "Tensor"
                        : kind == NodeKind::Frame ? "frame"
                                                  : name};
    if (kind >= NodeKind::Namespace)
        return {.form = Form::Name, .text = kind == NodeKind::RunningFrame || isMain(name) ? "" : name};
    if (isActiveException(root)) return {.form = Form::Exception, .text = name};
    return {.form = Form::HeldOutside, .text = kindOf(root) == OwnerKind::Native ? "" : name};
}

} // namespace vramscope::census
