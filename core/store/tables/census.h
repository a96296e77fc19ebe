// Who held the memory at some moments, as found in the job's own objects.
#pragma once

#include "core/store/tables/memory_event.h"

namespace vramscope {

using CensusId = Id<struct Census>;
using OwnerId = Id<struct Owner>;

enum class CensusReason : std::uint8_t { Request, Attach, Leak, Oom, Detach, Exit, Count };
constexpr EnumNames<CensusReason> namesOf(CensusReason) {
    return {"request", "attach", "leak", "oom", "detach", "exit"};
}

struct Census {
    Timestamp time = 0;
    std::int64_t pause = 0; // It held the job for this long, up to `time`.
    std::int64_t objects = 0;
    CensusReason reason = CensusReason::Request;
    bool isWhole = true; // False if it ran out of time or room, so that too much has no owner.

    static constexpr TableInfo kTable{"censuses", "CENS", "census", RowOrder::Any, CropRule::Starting};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Amount>("pause_ns", row.pause),
              field<Role::Amount>("objects", row.objects), field<Role::Plain>("reason", row.reason),
              field<Role::Plain>("whole", row.isWhole));
    }
};

enum class OwnerKind : std::uint8_t {
    Python,
    Parameter,
    Buffer,
    Gradient,
    Optimizer,
    Autograd,
    Traceback,
    Garbage,
    Native, // No Python object leads to it.
    Count
};
constexpr EnumNames<OwnerKind> namesOf(OwnerKind) {
    return {"python",   "parameter", "buffer",  "gradient", "optimizer",
            "autograd", "traceback", "garbage", "native"};
}

/// The path of what no Python object leads to.
inline constexpr std::string_view kNativeOwner = "(native code)";

/// An autograd graph with fewer is no news. Without tensors of its own, it has no row.
inline constexpr std::int64_t kFewestGraphNodes = 1000;

/// In one census, each block of a space has exactly one.
struct Owner {
    CensusId census;
    MemorySpace space;
    StringId path;
    /// The start of the path, up to where its tensors pile up or to the model that they are part of.
    StringId container;
    StringId otherHolders; // Of one that is shared: some paths, one on each line.
    StringId shapes;
    std::int64_t bytes = 0, tensors = 0;
    /// By dropping it alone. That takes in what its tensors hold in turn, such as their gradients.
    std::int64_t freedBytes = kUnknown;
    std::int64_t viewedBytes = 0;  // That its tensors show. A view keeps all of its storage.
    std::int64_t graphNodes = 0;   // Of autograd. They take host memory that is no tensor's.
    std::int64_t items = 0;        // In the container.
    std::int64_t bound = kUnknown; // The most items that its containers keep, or 0 if they do not tell.
    OwnerKind kind = OwnerKind::Python;
    bool isShared = false; // Others hold its blocks too, so dropping it alone would not free them.

    static constexpr TableInfo kTable{"owners", "OWNR", "owner"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Need>("census", row.census), field<Role::Plain>("space", row.space),
              field<Role::Need>("path", row.path), field<Role::Plain>("kind", row.kind),
              field<Role::Amount>("bytes", row.bytes), field<Role::Amount>("tensors", row.tensors),
              field<Role::Amount>("freed_bytes", row.freedBytes), field<Role::Plain>("shared", row.isShared),
              field<Role::Link>("other_holders", row.otherHolders), field<Role::Link>("shapes", row.shapes),
              field<Role::Amount>("viewed_bytes", row.viewedBytes),
              field<Role::Amount>("graph_nodes", row.graphNodes),
              field<Role::Link>("container", row.container), field<Role::Amount>("items", row.items),
              field<Role::Amount>("bound", row.bound));
    }
};

struct Holding {
    OwnerId owner;
    MemoryEventId block;

    static constexpr TableInfo kTable{"holdings", "HOLD", "holding"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Need>("owner", row.owner), field<Role::Need>("block", row.block));
    }
};

enum class ShareKind : std::uint8_t {
    Capacity, // Of the device or the machine.
    Limit,    // Of the job's cgroup.
    Used,     // Of the capacity, or of the limit where there is one.
    OwnProcess,
    SharedMemory, // The part of OwnProcess that other processes can map.
    Worker,       // A process below the job's.
    OtherProcess,
    FileCache,
    Count
};
constexpr EnumNames<ShareKind> namesOf(ShareKind) {
    return {"capacity",      "limit",  "used",          "own_process",
            "shared_memory", "worker", "other_process", "file_cache"};
}

/// What the system said about a device or the host, at a census.
struct Share {
    CensusId census;
    MemorySpace space;
    StringId name; // Of a process.
    std::int64_t pid = 0, bytes = 0;
    ShareKind kind = ShareKind::Capacity;

    static constexpr TableInfo kTable{"shares", "SHAR", "share"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Need>("census", row.census), field<Role::Plain>("space", row.space),
              field<Role::Plain>("kind", row.kind), field<Role::Amount>("bytes", row.bytes),
              field<Role::Amount>("pid", row.pid), field<Role::Link>("name", row.name));
    }
};

} // namespace vramscope
