// Copies the references between all of Python's objects, in one hold of the GIL.
//
// It follows the cycle collector's lists as the collector does, but only once, and writes to no object. Each
// reference gets its name in the same hold, because a moment later it may be gone. Reference counts go along:
// an object with more references than the graph shows is held from outside, and is a root.
#pragma once

#include <span>

#include "capture/agent/python/type_plans.h"
#include "capture/agent/python/untracked_objects.h"

namespace vramscope::agent {

class ObjectGraph {
public:
    /// Adds the edges from one of PyTorch's objects to what it has in C++.
    using NativeEdges = std::function<void(raw::Address object, protocol::heap::NodeKind kind)>;

    /// Whether this interpreter's objects can be read.
    static bool isSupported();
    /// `untrackedType` is one of PyTorch's whose instances the collector does not track, or 0.
    ObjectGraph(GraphBuffer& graph, TypePlans::Classifier classifier, NativeEdges nativeEdges,
                raw::Address untrackedType);

    /// `heads` are those of the collector's lists. Returns how many objects it read, which is not all if the
    /// graph ran out of room.
    std::int64_t copy(std::span<const std::uintptr_t> heads);
    std::int64_t skippedContainers() const { return untracked_.skipped(); }

private:
    using Address = raw::Address;
    using Label = protocol::heap::Label;
    struct Name {
        Address object = 0;
        std::uint32_t text = 0;
    };

    void addNamespaces();
    void addRunningFrames();
    void addRunningFrame(Address frame, Address code, std::size_t depth);
    void addObject(Address object);
    /// Those that the collector does not track, and that the latest edges have led to.
    void addUntrackedObjects();
    /// Sees to it that the object gets a node, tracked or not. False if it leads to no tensor.
    bool follow(Address object);
    void link(Address target, Label label);
    void linkItems(Address first, std::size_t count);
    void linkEntries(Address dict, bool keepsKeysTwice);
    void linkAttributes(Address object, Address type);
    void linkTraversed(Address object, const TypePlan& plan);
    void linkClosure(Address function);
    /// Returns the frame's name.
    std::uint32_t linkFrame(Address object, const TypePlan& plan);
    void traverse(Address object, const TypePlan& plan);
    /// If the latest traversal has listed it, which it then no longer has.
    bool linkIfListed(Address value, Label label);
    void noteQueue(Address queue, Address type);

    /// Those of an instance that has no dict yet.
    template <class Visit>
    void forEachAttribute(Address object, Address type, const Visit& visit) const;
    template <class Visit>
    void forEachLocalName(Address code, const Visit& visit) const;
    Address itemOf(Address tuple, std::size_t index) const;
    Label labelOfKey(Address key);
    std::uint32_t nameOf(Address string);
    std::uint32_t nameOfCode(Address code);
    template <class Make>
    std::uint32_t remembered(Address object, const Make& make);

    const python_layout::Layout& frames_;
    const python_layout::ObjectLayout& layout_;
    GraphBuffer& graph_;
    TypePlans plans_;
    UntrackedObjects untracked_;
    NativeEdges nativeEdges_;
    Address stringType_, numberType_, codeType_, dictType_;
    std::ptrdiff_t tupleItems_;
    std::vector<Name> names_ = std::vector<Name>(8191);
    std::vector<Address> referents_;
};

} // namespace vramscope::agent
