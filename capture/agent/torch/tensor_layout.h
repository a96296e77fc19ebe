// Byte offsets in PyTorch's tensors and autograd nodes. tests/versions checks those of tensors and storages
// against each version's headers, and the rest on real graphs. What differs between versions is found in the
// job: see torch_types.h.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>

#include "capture/agent/torch/layout.h"

namespace vramscope::agent::torch_layout {

/// The start of c10::TensorImpl.
struct TensorHead {
    std::uintptr_t vtable;
    std::uint32_t references, weakReferences;
    std::uintptr_t storage, autograd, extra, version;
};

/// What follows the head and the slot for the Python object, which takes one word or two.
struct TensorShape {
    std::uint64_t dimensions;
    std::array<std::int64_t, 5> sizes, strides; // With more dimensions, they are elsewhere.
    std::int64_t offset, elements;
    std::uint16_t type;
};

/// The start of c10::StorageImpl.
struct StorageHead {
    std::uintptr_t vtable;
    std::uint32_t references, weakReferences;
    std::uintptr_t data, deleter, context;
    TorchDevice device;
    std::int64_t bytes;
};

/// Where a Python object has its tensor, storage or node. Until 2.9, a flag that says that the tensor or
/// storage is only borrowed comes first.
inline constexpr int kWrapped = 16;
inline constexpr int kSizeOfTensorObject = 40, kSizeOfBorrowingTensorObject = 48;

/// The lowest bit of this byte says that an object of pybind11's owns what it wraps.
inline constexpr int kOwnsWrapped = 48;

/// Nodes were held by std::shared_ptr, and are now counted as tensors are.
struct NodeLayout {
    int pointerSize, nextEdges;
};
/// The edges follow a mutex, whose size depends on the processor.
inline constexpr NodeLayout kSharedNodes{16, 56 + sizeof(std::mutex)},
    kCountedNodes{8, 48 + sizeof(std::mutex)};
inline constexpr int kControlBlockOfNode = 16, kUseCount = 8;
/// After a node's own fields: where the node of an in-place change to a view keeps that change's node.
inline constexpr int kNodeOfSlices = 152;

/// How far the saved tensors of an autograd.Function's context may be from the context's end.
inline constexpr std::array kSavedFromEnd{96, 88, 104};

} // namespace vramscope::agent::torch_layout
