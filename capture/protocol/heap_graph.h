// What a census sends: the job's objects, and which refers to which. The agent only copies the references.
// The host finds the paths, so that the job pays for neither the time nor the memory of that.
#pragma once

#include <array>
#include <cstdint>

namespace vramscope::protocol::heap {

/// A graph travels as these arrays. Text is a run of strings that each end in a NUL, named by their offset.
enum Section : std::uint32_t { Nodes, Edges, Text, Tensors, Storages, Bounds, SectionCount };

enum class NodeKind : std::uint8_t {
    Object,
    Cell,
    Frame, // Or a generator. As for a RunningFrame, the file follows the name in the text.
    Traceback,
    Module,
    Optimizer,
    // Python's objects for what lives in C++.
    TensorObject,
    ParameterObject,
    StorageObject,
    GraphObject,
    ContextObject, // That of an autograd.Function.
    SavedObject,   // One tensor that checkpointing has saved.
    // In C++.
    Tensor,
    Storage,
    GraphNode,
    SavedList, // What a ContextObject or a SavedObject has saved for backward.
    // Roots. They are no objects, so their addresses are odd.
    Namespace, // An imported module. Its file follows its name.
    RunningFrame,
    Count
};

enum class EdgeKind : std::uint8_t {
    // The value of these is a string.
    Attribute,
    Key,
    NumberKey,
    Local,
    Closure,
    // That of this is the index.
    Index,
    // These have none.
    Item,       // Of a set, or under a key that is not shown.
    Attributes, // The dict whose keys are the object's attributes.
    Inner,      // A reference that Python has no name for.
    Silent,     // One that a path need not mention, such as from a tensor to its storage.
    Temporary,  // On a running frame's stack, perhaps. Only a reference count can confirm it.
    Gradient,
    Graph,
    Base,   // Of a view.
    HeldBy, // The reference goes the other way: the target, in C++, keeps this object alive.
    Count
};

inline constexpr std::uint32_t kMostValue = (1U << 26) - 1;
inline constexpr std::uint32_t kMostReferences = UINT16_MAX;

struct Label {
    Label() = default;
    constexpr Label(EdgeKind kind, bool isCounted = true, std::uint32_t value = 0)
        : kind(kind), isCounted(isCounted), value(value) {}

    EdgeKind kind : 5;
    bool isCounted : 1; // The target's reference count includes it.
    std::uint32_t value : 26;
};

/// Objects that refer to nothing which could hold a tensor are left out.
struct Node {
    std::uint64_t address : 48;
    std::uint64_t references : 16; // For a running frame, how many frames of its thread are inside it.
    std::uint32_t endOfEdges;      // Its edges start where those of the node before end.
    std::uint32_t kindNumber : 6;
    std::uint32_t name : 26; // Of its type.

    NodeKind kind() const { return static_cast<NodeKind>(kindNumber); }
};

#pragma pack(push, 4)
struct Edge {
    std::uint64_t target;
    Label label;
};
#pragma pack(pop)

struct Tensor {
    static constexpr std::size_t kMostDimensions = 5;

    std::uint64_t address;
    std::int64_t elements;
    std::array<std::int32_t, kMostDimensions> shape;
    std::int16_t dimensions; // -1 if the shape is unknown.
    std::int16_t type;       // As c10::ScalarType, or -1.
};

struct Storage {
    enum Home : std::uint8_t {
        Allocator, // PyTorch's usual one for the device.
        Pinned,
        Borrowed, // Host memory that something else made: NumPy, a mapped file, another process.
        HomeCount
    };

    std::uint64_t address, data;
    std::int64_t bytes;
    std::int8_t deviceType, deviceIndex;
    Home home;
};

/// A container that drops old items, or refuses new ones.
struct Bound {
    std::uint64_t address;
    std::int64_t items; // 0 if the limit is unknown.
};

static_assert(sizeof(Node) == 16 && sizeof(Edge) == 12 && sizeof(Tensor) == 40 && sizeof(Storage) == 32);

} // namespace vramscope::protocol::heap
