#include "capture/agent/torch/tensor_graph.h"

#include "capture/agent/python/raw_objects.h"

namespace vramscope::agent {
namespace {

using namespace torch_layout;
using protocol::heap::NodeKind;

constexpr int kPointer = sizeof(std::uintptr_t);
/// Saved tensors outside a node have no vtable, so the low bits of their address say what they are.
constexpr std::uintptr_t kOfContext = 1, kOfSavedObject = 2, kTags = 3;

/// A std::vector.
struct NativeList {
    std::uintptr_t begin, end, limit;

    /// Nothing unless it could be a list of items of that size.
    std::optional<std::size_t> count(std::size_t itemSize) const {
        constexpr std::size_t kLongest = 1 << 20;
        const bool isPossible = begin <= end && end <= limit && (end - begin) % itemSize == 0 &&
                                (limit - begin) % itemSize == 0 && (limit - begin) / itemSize < kLongest;
        return isPossible ? std::optional((end - begin) / itemSize) : std::nullopt;
    }
};

protocol::heap::Tensor factsOf(std::uintptr_t address, const std::optional<TensorShape>& shape) {
    protocol::heap::Tensor tensor{.address = address, .elements = -1, .dimensions = -1, .type = -1};
    if (!shape) return tensor;
    tensor.elements = shape->elements;
    tensor.type = static_cast<std::int16_t>(shape->type);
    if (shape->dimensions > tensor.shape.size()) return tensor;
    for (std::size_t i = 0; i < shape->dimensions; ++i) {
        if (!std::in_range<std::int32_t>(shape->sizes[i])) return tensor;
        tensor.shape[i] = static_cast<std::int32_t>(shape->sizes[i]);
    }
    tensor.dimensions = static_cast<std::int16_t>(shape->dimensions);
    return tensor;
}

} // namespace

TensorGraph::TensorGraph(const TorchTypes& types, Allowance& allowance, GraphBuffer* graph,
                         StorageSink onStorage)
    : types_(types),
      allowance_(allowance),
      graph_(graph),
      onStorage_(std::move(onStorage)),
      classes_(types) {}

void TensorGraph::link(Address target, EdgeKind kind, bool isCounted) {
    if (graph_ != nullptr && target != 0) graph_->addEdge(target, {kind, isCounted});
}

void TensorGraph::finishNode(Address address, std::uint64_t references, NodeKind kind) {
    if (graph_ != nullptr) graph_->addNode(address, references, kind);
}

void TensorGraph::follow(Address target, EdgeKind kind) {
    link(target, kind);
    // A graph can be long, so it waits until every tensor has been read.
    if (target != 0) (kind == EdgeKind::Graph ? nodes_ : soon_).push(target);
}

// The slot points back at the Python object, in its only word or its second.
void TensorGraph::findSlot(Address object, Address tensor) {
    if (!isA(tensor, Family::Tensor)) return;
    for (const std::size_t words : {1, 2}) {
        if ((memory_.word(tensor + sizeof(TensorHead) + (words - 1) * kPointer) & ~Address{1}) == object)
            sizeOfSlot_ = words * kPointer;
    }
}

void TensorGraph::addWrapper(Address wrapped, bool owns, bool isOwned) {
    link(wrapped, EdgeKind::Silent, owns);
    if (isOwned) link(wrapped, EdgeKind::HeldBy);
}

// While C++ has other references to a tensor, it keeps the tensor's Python object alive too. In older PyTorch
// it does so only once Python has let go, and the object then borrows the tensor.
void TensorGraph::addObject(Address object, NodeKind kind) {
    const auto isShared = [](Address owned) { return raw::read<std::uint32_t>(owned, kUseCount) > 1; };
    const bool nodesAreCounted = types_.nodes.pointerSize == kPointer;
    if (kind == NodeKind::GraphObject) {
        const Address node = raw::read(object, kWrapped);
        if (node == 0 || !types_.readsGraphs()) return;
        addWrapper(node, true, nodesAreCounted && isShared(node));
        return seeds_.push(node);
    }
    if (kind == NodeKind::SavedObject) {
        if ((raw::read<char>(object, kOwnsWrapped) & 1) == 0) return;
        link(raw::read(object, kWrapped) | kOfSavedObject, EdgeKind::Silent, false);
        return seeds_.push(raw::read(object, kWrapped) | kOfSavedObject);
    }
    if (kind == NodeKind::ContextObject) {
        if (!types_.readsGraphs()) return;
        link(object | kOfContext, EdgeKind::Graph, false);
        seeds_.push(object | kOfContext);
        const Address last = readSafely<Address>(object + types_.sizeOfContext - kPointer).value_or(0);
        const std::uint32_t users = last != 0 ? readSafely<std::uint32_t>(last + kUseCount).value_or(0) : 0;
        if (users == 0) return;
        // Where nodes are not counted, the last field is a weak pointer, and its node owns the context.
        const Address node = raw::read(object, types_.sizeOfContext - types_.nodes.pointerSize);
        addWrapper(node, nodesAreCounted, !nodesAreCounted || users > 1);
        return seeds_.push(node);
    }
    const Address wrapped = raw::read(object, kWrapped + (types_.objectsMayBorrow ? kPointer : 0));
    if (wrapped == 0) return;
    const bool isTensor = kind != NodeKind::StorageObject;
    if (isTensor && sizeOfSlot_ == 0) findSlot(object, wrapped);
    const bool borrows = types_.objectsMayBorrow && raw::read<char>(object, kWrapped) != 0;
    // A pointer is read directly only once a tensor has shown that the layout is right.
    const bool isOwned = types_.objectsMayBorrow        ? borrows
                         : isTensor && sizeOfSlot_ != 0 ? isShared(wrapped)
                                                        : readSafely<std::uint32_t>(wrapped + kUseCount) > 1U;
    addWrapper(wrapped, !borrows, isOwned);
    (kind == NodeKind::ParameterObject ? soon_ : seeds_).push(wrapped);
    if (!isTensor) return;
    const int hooks = kWrapped + (types_.objectsMayBorrow ? 2 : 1) * kPointer;
    for (const int offset : {hooks, hooks + kPointer}) link(raw::read(object, offset), EdgeKind::Inner);
}

bool TensorGraph::step() {
    Address address = 0;
    if (soon_.size() > 0) {
        address = soon_.pop();
    } else if (nextSeed_ < seeds_.size()) {
        address = seeds_.items()[nextSeed_++];
    } else if (nextNode_ < nodes_.size()) {
        address = nodes_.items()[nextNode_++];
    }
    if (address == 0 || allowance_.isSpent) return false;
    if ((address & kTags) == kOfContext) {
        readContext(address - kOfContext);
    } else if ((address & kTags) == kOfSavedObject) {
        readSaved(address - kOfSavedObject);
        finishNode(address, 0, NodeKind::SavedList);
    } else if (!seen_.contains(address)) {
        const NativeClasses::Class& type = classes_.of(memory_.word(address));
        if (type.family == Family::Tensor) readTensor(address, type);
        if (type.family == Family::Storage) readStorage(address);
        if (type.family == Family::Node && types_.readsGraphs()) readNode(address, type);
    }
    return true;
}

void TensorGraph::readTensor(Address address, const NativeClasses::Class& type) {
    const auto head = memory_.at<TensorHead>(address);
    // What has one reference and leads nowhere further cannot be met twice, so it need not be remembered.
    if (!head || head->references == 0 ||
        ((head->references > 1 || head->autograd != 0 || type.isSparse) && !isFirstVisit(address)))
        return;
    const Address shape = address + sizeof(TensorHead) + sizeOfSlot_;
    if (head->autograd != 0) readAutograd(head->autograd, head->storage);
    follow(head->storage, EdgeKind::Silent);
    // A sparse tensor's indices and values are the first tensors among its own fields.
    constexpr int kSparseFields = 6;
    for (int i = 0; type.isSparse && sizeOfSlot_ != 0 && i < kSparseFields; ++i) {
        const Address part = memory_.word(shape + sizeof(TensorShape) + static_cast<Address>(i) * kPointer);
        if (isA(part, Family::Tensor)) follow(part, EdgeKind::Silent);
    }
    finishNode(address, head->references, NodeKind::Tensor);
    if (graph_ != nullptr)
        graph_->add(factsOf(address, sizeOfSlot_ != 0 ? memory_.at<TensorShape>(shape) : std::nullopt));
}

void TensorGraph::readAutograd(Address address, Address storage) {
    const NativeClasses::Class& type = classes_.of(memory_.word(address));
    if (type.family != Family::Autograd) return;
    const Address gradient = address + kPointer + types_.sizeOfString;
    follow(memory_.word(gradient), EdgeKind::Gradient);
    if (types_.readsGraphs()) follow(memory_.word(gradient + kPointer), EdgeKind::Graph);
    // The fields that come between keep changing, but a view's base is the next tensor with its storage.
    // A wrapper, such as a jagged tensor, has no data to share.
    const bool isWrapper = type.isView && memory_.word(storage + offsetof(StorageHead, data)) == 0;
    constexpr int kFirstField = 12, kLastField = 24;
    for (int i = kFirstField; type.isView && i <= kLastField; ++i) {
        const Address base = memory_.word(gradient + static_cast<Address>(i) * kPointer);
        if (isA(base, Family::Tensor) &&
            (isWrapper || memory_.word(base + offsetof(TensorHead, storage)) == storage))
            return follow(base, EdgeKind::Base);
    }
}

void TensorGraph::readStorage(Address address) {
    using protocol::heap::Storage;
    const auto head = memory_.at<StorageHead>(address);
    if (!head || head->references == 0 || head->data == 0 || head->bytes <= 0 ||
        (head->references > 1 && !isFirstVisit(address)))
        return;
    Storage storage{address, head->data, head->bytes, head->device.type, head->device.index};
    const auto* deleter = reinterpret_cast<const void*>(head->deleter);
    if (head->device.type == 0 && (head->context != head->data || !types_.c10.contains(deleter)))
        storage.home = types_.pins(deleter) ? Storage::Pinned : Storage::Borrowed;
    finishNode(address, head->references, NodeKind::Storage);
    onStorage_(storage);
}

void TensorGraph::readNode(Address address, const NativeClasses::Class& type) {
    const Address counted =
        types_.nodes.pointerSize == kPointer ? address : memory_.word(address + kControlBlockOfNode);
    const std::uint32_t references = memory_.at<std::uint32_t>(counted + kUseCount).value_or(0);
    const auto edges = memory_.at<NativeList>(address + types_.nodes.nextEdges);
    if (references == 0 || !edges || !isFirstVisit(address)) return;
    const std::size_t sizeOfEdge = types_.nodes.pointerSize + kPointer;
    for (std::size_t i = 0, count = edges->count(sizeOfEdge).value_or(0); i < count; ++i)
        follow(memory_.word(edges->begin + i * sizeOfEdge), EdgeKind::Graph);
    const Address members = address + types_.sizeOfNode;
    if (type.accumulates) follow(memory_.word(members), EdgeKind::Silent);
    if (type.copiesSlices) follow(memory_.word(members + kNodeOfSlices), EdgeKind::Graph);
    if (type.saved != nullptr) {
        for (const int offset : type.saved->offsets) readSaved(address + offset);
        // Nothing says where a list is, but its shape is plain to see.
        const std::size_t reach = 400 + type.saved->offsets.size() * types_.sizeOfSaved;
        int lists = type.saved->lists;
        for (Address place = members; lists > 0 && place < members + reach; place += kPointer)
            lists -= readSavedList(place) ? 1 : 0;
    }
    finishNode(address, references, NodeKind::GraphNode);
}

// A SavedVariable starts with its tensor. It ends with its hooks, two nodes and a flag.
void TensorGraph::readSaved(Address saved) {
    follow(memory_.word(saved), EdgeKind::Silent);
    const Address nodes =
        saved + types_.sizeOfSaved - kPointer - 2 * static_cast<Address>(types_.nodes.pointerSize);
    const Address hooks = memory_.word(nodes - kPointer);
    if (hooks == 0) return;
    for (const Address node : {nodes, nodes + types_.nodes.pointerSize})
        follow(memory_.word(node), EdgeKind::Graph);
    if (!isA(hooks, Family::PythonHooks)) return;
    // Two functions, and what the first has returned. Each is a pointer, or an optional of three words.
    const Address stride =
        memory_.at<std::uint8_t>(hooks + Address{3} * kPointer) == 1 ? 3 * kPointer : kPointer;
    for (Address i = 0; i < 3; ++i) link(memory_.word(hooks + kPointer + i * stride), EdgeKind::Silent);
}

bool TensorGraph::readSavedList(Address list) {
    const auto saved = memory_.at<NativeList>(list);
    const std::size_t count = saved ? saved->count(types_.sizeOfSaved).value_or(0) : 0;
    if (!saved || count == 0 || !isA(memory_.word(saved->begin), Family::Tensor)) return false;
    for (std::size_t i = 0; i < count; ++i) readSaved(saved->begin + i * types_.sizeOfSaved);
    return true;
}

void TensorGraph::readContext(Address context) {
    const Address end = context + types_.sizeOfContext;
    if (std::ranges::any_of(kSavedFromEnd, [&](int distance) { return readSavedList(end - distance); }))
        finishNode(context | kOfContext, 0, NodeKind::SavedList);
}

} // namespace vramscope::agent
