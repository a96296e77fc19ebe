// What the job's own PyTorch says about its types, so that its tensors and graphs can be read as bare memory.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "capture/agent/python/api.h"
#include "capture/agent/runtime/source.h"
#include "capture/agent/torch/tensor_layout.h"
#include "capture/protocol/heap_graph.h"

namespace vramscope::agent {

/// Any thread may read it. It is never destroyed.
struct TorchTypes {
    /// Where one class of autograd node keeps what it has saved for backward.
    struct Saved {
        std::vector<int> offsets;
        int lists = 0;
    };

    /// Needs the GIL. Null while PyTorch is being imported, or if its tensors are not as expected.
    static const TorchTypes* find();
    /// Gives the libraries, before any find().
    static void prepare(const TorchLibraries& libraries);

    /// Going by that type alone, and not by its bases.
    protocol::heap::NodeKind kindOf(std::uintptr_t type) const;
    /// Needs the GIL.
    static std::vector<python::Object> graphTypes();
    bool readsGraphs() const { return sizeOfSaved != 0; }
    /// Whether host memory with that deleter is from PyTorch's cache of pinned memory.
    bool pins(const void* deleter) const { return cuda && cuda->contains(deleter); }

    Library c10;
    std::optional<Library> cuda;
    std::unordered_map<std::uintptr_t, protocol::heap::NodeKind> kinds;
    std::uintptr_t savedType = 0; // That of a SavedObject.
    bool objectsMayBorrow = false;
    int sizeOfString = 0;
    torch_layout::NodeLayout nodes{};
    int sizeOfNode = 0, sizeOfSaved = 0, sizeOfContext = 0;
    std::unordered_map<std::string, Saved> savedByClass;
};

} // namespace vramscope::agent
