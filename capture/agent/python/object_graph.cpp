#include "capture/agent/python/object_graph.h"

#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/safe_read.h"

namespace vramscope::agent {
namespace {

using protocol::heap::EdgeKind;
using protocol::heap::NodeKind;
using python::Object;
using python_layout::kAbsent;
using raw::kWord;

/// In the collector's links, and from 3.14 on in a frame's references: 1 if it is not counted, 3 for a
/// number.
constexpr std::uintptr_t kTagBits = 3;

/// A longer key may be the job's data.
constexpr std::size_t kLongestKey = 40;
/// No namespace is larger, and copying the keys of a table of data would cost more than the rest.
constexpr std::size_t kMostNamedEntries = 20'000;

} // namespace

bool ObjectGraph::isSupported() {
    return python_frames::isEnabled() && !python_frames::isNewerThanKnown();
}

ObjectGraph::ObjectGraph(GraphBuffer& graph, TypePlans::Classifier classifier, NativeEdges nativeEdges,
                         raw::Address untrackedType)
    : frames_(python_layout::kLayouts[python_frames::layoutIndex()]),
      layout_(python_layout::kObjectLayouts[python_frames::layoutIndex()]),
      graph_(graph),
      plans_(layout_, graph, std::move(classifier)),
      untracked_(untrackedType),
      nativeEdges_(std::move(nativeEdges)),
      stringType_(raw::symbolAt("PyUnicode_Type")),
      numberType_(raw::symbolAt("PyLong_Type")),
      codeType_(raw::symbolAt("PyCode_Type")),
      dictType_(raw::symbolAt("PyDict_Type")),
      tupleItems_(raw::sizeOfInstances(raw::symbolAt("PyTuple_Type"))) {}

std::int64_t ObjectGraph::copy(std::span<const std::uintptr_t> heads) {
    constexpr std::ptrdiff_t kLinks = offsetof(python_layout::CollectedObject, references);
    addNamespaces();
    addRunningFrames();
    std::int64_t count = 0;
    for (const Address head : heads) {
        for (Address node = raw::read(head, 0) & ~kTagBits; node != head && !graph_.allowance.isSpent;
             ++count) {
            const Address next = raw::read(node, 0) & ~kTagBits;
            __builtin_prefetch(reinterpret_cast<const void*>(next));
            addObject(std::exchange(node, next) + kLinks);
            if (!untracked_.isEmpty()) addUntrackedObjects();
        }
    }
    return count;
}

template <class Make>
std::uint32_t ObjectGraph::remembered(Address object, const Make& make) {
    Name& name = names_[object / kWord % names_.size()];
    if (name.object != object) name = {object, make()};
    return name.text;
}

std::uint32_t ObjectGraph::nameOf(Address string) {
    return remembered(string, [&] { return graph_.addText(python_frames::textOf(string)); });
}

std::uint32_t ObjectGraph::nameOfCode(Address code) {
    return remembered(code, [&] {
        const std::uint32_t name = graph_.addText(python_frames::textOf(raw::read(code, frames_.name)));
        graph_.addText(python_frames::textOf(raw::read(code, frames_.filename)));
        return name;
    });
}

raw::Address ObjectGraph::itemOf(Address tuple, std::size_t index) const {
    return raw::read(tuple, tupleItems_ + static_cast<std::ptrdiff_t>(index) * kWord);
}

template <class Visit>
void ObjectGraph::forEachLocalName(Address code, const Visit& visit) const {
    const bool isInThreeParts = layout_.generatorFrame == kAbsent;
    std::ptrdiff_t offset = frames_.locals;
    for (const int part : {0, 2, 1}) {
        const Address names = raw::read(code, layout_.localNames + part * kWord);
        for (std::size_t i = 0; i < raw::lengthOf(names); ++i, offset += kWord)
            visit(offset, itemOf(names, i));
        if (!isInThreeParts) return;
    }
}

void ObjectGraph::addNamespaces() {
    const Address moduleType = raw::symbolAt("PyModule_Type");
    for (const auto& [name, module] : Object::importedModules().dictItems()) {
        if (raw::typeOf(name.address()) != stringType_ || !module.isInstanceOf(Object::atAddress(moduleType)))
            continue;
        const Object file = module.global("__file__");
        const std::uint32_t text = graph_.addText(python_frames::textOf(name.address()));
        graph_.addText(
            file && raw::typeOf(file.address()) == stringType_ ? python_frames::textOf(file.address()) : "");
        graph_.addEdge(module.instanceDict().address(), {EdgeKind::Attributes, false});
        graph_.addNode(module.address() | 1, 0, NodeKind::Namespace, text);
    }
}

// A thread's state can be freed without the GIL, so it is read through the kernel. Its frames cannot.
void ObjectGraph::addRunningFrames() {
    constexpr int kMostThreads = 100'000;
    const auto pointer = [](Address object, int offset) {
        return object != 0 ? readSafely<Address>(object + offset).value_or(0) : 0;
    };
    Address thread = python::firstThreadState();
    for (int count = 0; thread != 0 && count < kMostThreads; ++count) {
        Address frame = pointer(thread, frames_.threadFrame);
        if (frames_.frameIndirection != kAbsent) frame = pointer(frame, frames_.frameIndirection);
        for (std::size_t depth = 0; frame != 0 && !graph_.allowance.isSpent;
             frame = pointer(frame, frames_.previous)) {
            const Address code = pointer(frame, frames_.code) & ~kTagBits;
            if (pointer(code, python_layout::kObjectType) != codeType_) continue;
            if (frames_.owner == kAbsent ||
                raw::read<char>(frame, frames_.owner) < python_layout::kFirstInternalOwner)
                addRunningFrame(frame, code, depth++);
        }
        thread = pointer(thread, python_layout::kThreadNext);
    }
}

// The stack above the locals holds stale pointers too, so none of this is followed unchecked.
void ObjectGraph::addRunningFrame(Address frame, Address code, std::size_t depth) {
    const auto isAlive = [](Address object) {
        const Address type = readSafely<Address>(object + python_layout::kObjectType).value_or(0);
        return readSafely<Address>(type + python_layout::kTypeFlags) && raw::referencesTo(object) != 0;
    };
    std::ptrdiff_t end = frames_.locals;
    untracked_.beginHolder();
    forEachLocalName(code, [&](std::ptrdiff_t offset, Address name) {
        const Address value = raw::read(frame, offset);
        end = offset + kWord;
        if (value <= kTagBits || (value & kTagBits) == kTagBits) return;
        const Address object = value & ~kTagBits;
        graph_.addEdge(object, {EdgeKind::Local, value == object, nameOf(name)});
        if (isAlive(object)) follow(object);
    });
    for (int slot = 0; slot < raw::read<int>(code, layout_.stackSize); ++slot) {
        if (const Address value = raw::read(frame, end + slot * kWord); value > kTagBits)
            graph_.addEdge(value & ~kTagBits, {EdgeKind::Temporary, false});
    }
    graph_.addEdge(raw::read(frame, layout_.frameGlobals), {EdgeKind::Attributes, false});
    graph_.addNode(frame | 1, depth, NodeKind::RunningFrame, nameOfCode(code));
    addUntrackedObjects();
}

inline bool ObjectGraph::follow(Address object) {
    using namespace python_layout;
    const Address type = raw::typeOf(object);
    if (!raw::hasFlag(type, kIsCollected))
        return untracked_.mayHoldTensors(object) && untracked_.offer(object);
    if (raw::hasFlag(type, kIsType)) return raw::hasFlag(object, kIsHeapType);
    return raw::isTracked(object) || untracked_.offer(object);
}

void ObjectGraph::link(Address target, Label label) {
    if (target != 0 && follow(target)) graph_.addEdge(target, label);
}

// An array that .numpy() has made keeps its tensor alive, as its base.
void ObjectGraph::addUntrackedObjects() {
    while (!untracked_.isEmpty() && !graph_.allowance.isSpent) {
        const Address object = untracked_.take();
        if (untracked_.isArray(object)) {
            link(raw::read(object, python_layout::kArrayBase), {EdgeKind::Silent});
            linkItems(raw::read(object, python_layout::kArrayData), untracked_.objectsIn(object));
        }
        addObject(object);
    }
}

void ObjectGraph::addObject(Address object) {
    using Body = TypePlan::Body;
    const Address type = raw::typeOf(object);
    const TypePlan& plan = plans_.of(type);
    std::uint32_t name = plan.name;
    untracked_.beginHolder();
    for (const TypePlan::Field& field : plan.owned) link(raw::read(object, field.offset), field.label);
    if (plan.hasManagedDict) linkAttributes(object, type);
    switch (plan.body) {
    case Body::None:
        break;
    case Body::List:
        linkItems(raw::read(object, python_layout::kListItems), raw::lengthOf(object));
        break;
    case Body::Tuple:
        if (plan.named.empty() || plan.named.size() != raw::lengthOf(object)) {
            linkItems(object + tupleItems_, raw::lengthOf(object));
        } else {
            for (const TypePlan::Field& field : plan.named)
                link(raw::read(object + tupleItems_, field.offset), field.label);
        }
        break;
    case Body::Dict:
        linkEntries(object, plan.keepsKeysTwice);
        break;
    case Body::Frame:
    case Body::Generator:
        name = linkFrame(object, plan);
        break;
    default:
        linkTraversed(object, plan);
    }
    if (plan.kind >= NodeKind::TensorObject) nativeEdges_(object, plan.kind);
    if (!graph_.hasLooseEdges()) return;
    if (plan.isQueue) noteQueue(object, type);
    graph_.addNode(object, raw::referencesTo(object), plan.kind, name);
}

void ObjectGraph::linkItems(Address first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        link(raw::read(first + i * kWord, 0),
             i <= protocol::heap::kMostValue ? Label{EdgeKind::Index, true, static_cast<std::uint32_t>(i)}
                                             : Label{EdgeKind::Item});
    }
}

protocol::heap::Label ObjectGraph::labelOfKey(Address key) {
    const Address type = raw::typeOf(key);
    std::uint32_t text = 0;
    if (type == stringType_ && raw::lengthOf(key) <= kLongestKey) {
        text = nameOf(key);
    } else if (type == numberType_) {
        if (const auto number = Object::atAddress(key).integer())
            text = graph_.addText(std::to_string(*number));
    }
    return text == 0 ? Label{EdgeKind::Item}
                     : Label{type == stringType_ ? EdgeKind::Key : EdgeKind::NumberKey, true, text};
}

void ObjectGraph::linkEntries(Address dict, bool keepsKeysTwice) {
    const bool namesAll = raw::lengthOf(dict) <= kMostNamedEntries;
    Address key = 0;
    Address value = 0;
    for (long position = 0; python::nextEntry(dict, position, key, value);) {
        if (raw::typeOf(key) != stringType_) {
            link(key, {EdgeKind::Item});
            if (keepsKeysTwice) link(key, {EdgeKind::Item});
        }
        if (untracked_.mayHoldTensors(value)) link(value, namesAll ? labelOfKey(key) : Label{EdgeKind::Item});
    }
}

template <class Visit>
void ObjectGraph::forEachAttribute(Address object, Address type, const Visit& visit) const {
    using namespace python_layout;
    Address values = 0;
    if (layout_.values == Values::BeforeObject) {
        values = raw::read(object, kManagedValues);
    } else if (layout_.values == Values::InPlaceOfDict) {
        if (const Address tagged = raw::read(object, kManagedDict); (tagged & 1) != 0) values = tagged + 1;
    } else if (raw::hasFlag(type, kHasInlineValues) && raw::read(object, kManagedDict) == 0) {
        const Address header = object + raw::sizeOfInstances(type);
        if (raw::read<char>(header, kValuesAreValid) != 0) values = header + kInlineValues;
    }
    const Address keys = values != 0 ? raw::read(type, layout_.sharedKeys) : 0;
    if (keys == 0) return;
    const Address entries =
        keys + kKeysIndices + (Address{1} << raw::read<std::uint8_t>(keys, kKeysIndexBits));
    for (std::ptrdiff_t i = 0; i < raw::read<std::ptrdiff_t>(keys, kKeysCount); ++i) {
        if (const Address value = raw::read(values, i * kWord); value != 0)
            visit(raw::read(entries, 2 * i * kWord), value);
    }
}

void ObjectGraph::linkAttributes(Address object, Address type) {
    if (const Address dict = raw::read(object, python_layout::kManagedDict); (dict & 1) == 0)
        link(dict, {EdgeKind::Attributes});
    forEachAttribute(object, type, [this](Address name, Address value) {
        if (untracked_.mayHoldTensors(value)) link(value, {EdgeKind::Attribute, true, nameOf(name)});
    });
}

// queue.Queue and asyncio.Queue keep their limit themselves, beside a deque that has none.
void ObjectGraph::noteQueue(Address queue, Address type) {
    const auto note = [&](Address name, Address value) {
        if (raw::typeOf(value) != numberType_ || raw::typeOf(name) != stringType_) return;
        const std::int64_t limit = Object::atAddress(value).integer().value_or(0);
        if (limit > 0 && python_frames::textOf(name).ends_with("maxsize"))
            graph_.add(protocol::heap::Bound{queue, limit});
    };
    const bool isManaged = plans_.of(type).hasManagedDict;
    const auto offset = isManaged ? python_layout::kManagedDict
                                  : raw::read<std::ptrdiff_t>(type, python_layout::kTypeDictOffset);
    if (isManaged) forEachAttribute(queue, type, note);
    const Address dict = isManaged || offset > 0 ? raw::read(queue, offset) : 0;
    Address name = 0;
    Address value = 0;
    for (long position = 0; dict != 0 && (dict & 1) == 0 && python::nextEntry(dict, position, name, value);)
        note(name, value);
}

void ObjectGraph::traverse(Address object, const TypePlan& plan) {
    referents_.clear();
    const auto collect = [](Address referent, void* list) noexcept {
        try {
            static_cast<std::vector<Address>*>(list)->push_back(referent);
            return 0;
        } catch (const std::bad_alloc&) {
            return 1;
        }
    };
    plan.traverse(object, collect, &referents_);
}

bool ObjectGraph::linkIfListed(Address value, Label label) {
    const auto found = value != 0 ? std::ranges::find(referents_, value) : referents_.end();
    if (found != referents_.end()) link(std::exchange(*found, 0), label);
    return found != referents_.end();
}

void ObjectGraph::linkTraversed(Address object, const TypePlan& plan) {
    using Body = TypePlan::Body;
    traverse(object, plan);
    // Most instances list their type. Leaving that out makes every class a root, which it is in effect.
    std::erase_if(referents_, [&, type = raw::typeOf(object)](Address each) {
        return each == type || !untracked_.mayHoldTensors(each);
    });
    for (const TypePlan::Field& field : plan.named)
        linkIfListed(raw::read(object, field.offset), field.label);
    if (plan.body == Body::Function) linkClosure(object);
    std::size_t items = 0;
    for (const Address referent : referents_) {
        if (referent == 0) continue;
        // A cache without a limit keeps its results in a dict. One with a limit lists them itself.
        const bool isTable = plan.body == Body::Cache && raw::typeOf(referent) == dictType_;
        link(referent, {isTable ? EdgeKind::Silent : plan.unnamed});
        items += isTable ? 0 : 1;
    }
    if (plan.body == Body::Deque && items > 0) {
        if (const auto limit = raw::read<std::int64_t>(object, python_layout::kDequeLimit); limit > 0)
            graph_.add(protocol::heap::Bound{object, limit});
    }
    constexpr std::size_t kOwnFieldsOfCache = 4;
    if (plan.body == Body::Cache && items > kOwnFieldsOfCache) graph_.add(protocol::heap::Bound{object, 0});
}

void ObjectGraph::linkClosure(Address function) {
    const Address cells = raw::read(function, python_layout::kFunctionClosure);
    if (cells == 0) return;
    // The free variables are the last of the locals.
    const Address names = raw::read(raw::read(function, python_layout::kFunctionCode),
                                    layout_.localNames + (layout_.generatorFrame == kAbsent ? kWord : 0));
    const std::size_t count = raw::lengthOf(cells);
    for (std::size_t i = 0; i < count && count <= raw::lengthOf(names); ++i)
        link(itemOf(cells, i),
             {EdgeKind::Closure, false, nameOf(itemOf(names, raw::lengthOf(names) - count + i))});
}

std::uint32_t ObjectGraph::linkFrame(Address object, const TypePlan& plan) {
    traverse(object, plan);
    const bool isGenerator = plan.body == TypePlan::Body::Generator;
    Address frame = isGenerator ? 0 : object;
    if (layout_.generatorFrame != kAbsent)
        frame = isGenerator ? object + layout_.generatorFrame : raw::read(object, python_layout::kFrameData);
    const Address code = frame != 0 ? raw::read(frame, frames_.code) & ~kTagBits : 0;
    // A frame that has ended, or that a thread still runs, lists no code. Its fields are then not to be
    // trusted.
    const bool hasLocals = linkIfListed(code, {EdgeKind::Inner}) && raw::typeOf(code) == codeType_;
    if (hasLocals) {
        forEachLocalName(code, [&](std::ptrdiff_t offset, Address name) {
            linkIfListed(raw::read(frame, offset) & ~kTagBits, {EdgeKind::Local, true, nameOf(name)});
        });
    }
    for (const Address referent : referents_) {
        if (referent == 0 || !untracked_.mayHoldTensors(referent)) continue;
        const bool isFrame = plans_.of(raw::typeOf(referent)).kind == NodeKind::Frame;
        link(referent, {isFrame ? EdgeKind::Silent : EdgeKind::Inner});
    }
    return hasLocals ? nameOfCode(code) : plan.name;
}

} // namespace vramscope::agent
