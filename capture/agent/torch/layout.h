// What the agent takes for granted about PyTorch's types. tests/versions checks it against each version's
// headers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace vramscope::agent {

struct RecordFunction;

namespace torch_layout {

struct ObserverContext {};

/// at::RecordFunctionCallback.
struct Callback {
    std::unique_ptr<ObserverContext> (*start)(const RecordFunction*);
    void (*end)(const RecordFunction*, ObserverContext*);
    double samplingProbability = 1.0;
    std::array<bool, 10> scopes{};
    bool needsInputs = false, needsOutputs = false, needsIds = false;
};
static_assert(sizeof(Callback) == 40);

/// Each scope with a callback slows every backward node. That of custom classes is only in builds for phones.
enum TorchScope : std::uint8_t { kFunction = 0, kBackward = 1, kScript = 2, kUser = 7 };

// In a RecordFunction.
inline constexpr std::size_t kCallsThread = 88, kCallsScope = 96;
/// Before its sequence number: whether its name is a schema's, and not a string of its own.
inline constexpr std::size_t kFromNameKind = 8;

// Distances from RecordFunction's sequence number. Only the string before it varies between builds.
inline constexpr std::size_t kToInputs = 8;
inline constexpr std::size_t kToOutputs = 80;
inline constexpr std::size_t kToForwardThread = 104;
inline constexpr std::size_t kToAsyncFlag = 120;

/// c10::Device.
struct TorchDevice {
    std::int8_t type, index;
};

/// The leading fields of PyTorch's TraceEntry.
struct TraceEntry {
    enum Action : int {
        Alloc,
        FreeRequested,
        FreeCompleted,
        SegmentAlloc,
        SegmentFree,
        SegmentMap,
        SegmentUnmap,
        Snapshot,
        OutOfMemory
    } action;
    std::int8_t device;
    std::uint64_t address;
    std::array<void*, 2> context;
    std::uint64_t stream;
    std::int64_t size;
    std::array<std::uint64_t, 2> pool; // Only if entriesNamePools.
};

inline constexpr std::uint32_t kTensorTag = 1;

/// A c10::IValue. That of a tensor starts with the at::Tensor, which is one pointer.
struct Value {
    const void* tensorImpl;
    std::uint32_t tag;
};

/// RecordFunction's c10::ArrayRef of them.
struct Values {
    const Value* first = nullptr;
    std::size_t count = 0;
};

/// A std::vector<c10::IValue> that owns nothing.
struct ValueVector {
    const Value *first, *last, *capacity;
};

/// The start of c10::detail::ListImpl, which the Value of a list points to.
struct ListHead {
    std::uintptr_t vtable, references;
    ValueVector items;
};

/// c10::SymIntArrayRef. A symbolic size is stored as a negative number.
struct SymbolicSizes {
    const std::int64_t* first;
    std::size_t count;
};

} // namespace torch_layout
} // namespace vramscope::agent
