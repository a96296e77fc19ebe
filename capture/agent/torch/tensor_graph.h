// Follows the references that PyTorch keeps in C++: from a tensor to its storage, gradient, base and autograd
// graph, and from a node of that graph to what it has saved.
//
// The job's other threads change and free these without the GIL, and Python's getters for them can run the
// job's hooks. So they are read as bare memory through the kernel, and every pointer is tested by the type
// information that it leads to. That takes no lock and no reference, needs no GIL, and cannot crash.
#pragma once

#include <tsl/robin_set.h>

#include "capture/agent/runtime/graph_buffer.h"
#include "capture/agent/torch/native_classes.h"

namespace vramscope::agent {

class TensorGraph {
public:
    using StorageSink = std::function<void(const protocol::heap::Storage&)>;

    /// `graph` may be null, for a caller that wants the storages alone.
    TensorGraph(const TorchTypes& types, Allowance& allowance, GraphBuffer* graph, StorageSink onStorage);

    /// Starts from one of PyTorch's Python objects, and adds its edges. Needs the GIL.
    void addObject(std::uintptr_t object, protocol::heap::NodeKind kind);
    /// Reads one more object, those of parameters and the first to be added first. False if none is left.
    bool step();
    bool hasParametersToRead() const { return soon_.size() > 0 && nextSeed_ == 0; }
    /// Apart from those that only autograd's graphs lead to.
    bool hasTensorsToRead() const { return soon_.size() > 0 || nextSeed_ < seeds_.size(); }
    /// Its copies of memory, which must be forgotten once the job has run.
    PageCopies& pages() { return memory_; }

private:
    using Address = std::uintptr_t;
    using Family = NativeClasses::Family;
    using EdgeKind = protocol::heap::EdgeKind;

    void addWrapper(Address wrapped, bool owns, bool isOwned);
    void findSlot(Address object, Address tensor);
    bool isA(Address object, Family family) {
        return object != 0 && classes_.of(memory_.word(object)).family == family;
    }
    bool isFirstVisit(Address object) {
        return allowance_.take(kBytesOfVisit) && seen_.insert(object).second;
    }
    void link(Address target, EdgeKind kind, bool isCounted = true);
    /// Links it, and reads it later.
    void follow(Address target, EdgeKind kind);
    void finishNode(Address address, std::uint64_t references, protocol::heap::NodeKind kind);

    void readTensor(Address address, const NativeClasses::Class& type);
    void readAutograd(Address address, Address storage);
    void readStorage(Address address);
    void readNode(Address address, const NativeClasses::Class& type);
    void readSaved(Address saved);
    /// False if there is no list of saved tensors there, or an empty one.
    bool readSavedList(Address list);
    void readContext(Address context);

    static constexpr std::size_t kBytesOfVisit = 48;

    const TorchTypes& types_;
    Allowance& allowance_;
    GraphBuffer* graph_;
    StorageSink onStorage_;
    NativeClasses classes_;
    PageCopies memory_;
    MappedArray<Address> soon_{allowance_}, seeds_{allowance_}, nodes_{allowance_};
    std::size_t nextSeed_ = 0, nextNode_ = 0;
    tsl::robin_pg_set<Address> seen_;
    std::size_t sizeOfSlot_ = 0; // 0 until a tensor has shown it.
};

} // namespace vramscope::agent
