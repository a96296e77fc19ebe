#pragma once

#include "core/store/tables/slice.h"

namespace vramscope {

using MemoryEventId = Id<struct MemoryEvent>;

/// A memory space's totals, in block bytes apart from `requested`. Any may be kUnknown.
struct MemoryTotals {
    std::int64_t allocated = kUnknown;
    std::int64_t active = kUnknown; // Also counts freed blocks that another stream still uses.
    std::int64_t reserved = kUnknown;
    std::int64_t requested = kUnknown;

    /// A member at a time: a value that is put together and then copied stalls the processor.
    void raiseTo(const MemoryTotals& other) {
        allocated = std::max(allocated, other.allocated);
        active = std::max(active, other.active);
        reserved = std::max(reserved, other.reserved);
        requested = std::max(requested, other.requested);
    }
    bool operator==(const MemoryTotals&) const = default;
};

enum class MemoryAction : std::uint8_t {
    Alloc,
    Free,
    FreeRequested, // No longer allocated, but active until FreeCompleted.
    FreeCompleted,
    SegmentAlloc,
    SegmentFree,
    SegmentMap,
    SegmentUnmap,
    OutOfMemory,     // `size` is the request. See MemoryEvent::freeOnDevice.
    Retry,           // `size` retries since the previous such event.
    ExistingBlock,   // Found allocated; when it was made is unknown.
    ExistingPending, // Found freed but still active.
    ExistingSegment,
    Vanished,        // Found gone; its free was dropped.
    Baseline,        // Starts a description of the device's state. It replaces all segments known before.
    ExistingMapping, // An ExistingSegment that is a piece of an expandable segment.
    CategoryLeft,    // `size` bytes change their category. No total changes.
    CategoryJoined,
    UnsampledBlock, // Made at some time since a budget's last sample. The totals have it already.
    Totals,         // Between samples: the highest, lowest or latest totals. No block is listed for them.
    Count
};
constexpr EnumNames<MemoryAction> namesOf(MemoryAction) {
    return {"alloc",
            "free",
            "free_requested",
            "free_completed",
            "segment_alloc",
            "segment_free",
            "segment_map",
            "segment_unmap",
            "oom",
            "retry",
            "existing_block",
            "existing_pending",
            "existing_segment",
            "vanished",
            "baseline",
            "existing_mapping",
            "category_left",
            "category_joined",
            "unsampled_block",
            "totals"};
}

/// What a block is for, where the input says.
enum class MemoryCategory : std::uint8_t {
    Unknown,
    Parameter,
    OptimizerState,
    Input,
    Temporary,
    Activation,
    Gradient,
    AutogradDetail,
    KvCache,
    Count
};
constexpr EnumNames<MemoryCategory> namesOf(MemoryCategory) {
    return {"unknown",    "parameter", "optimizer_state", "input",   "temporary",
            "activation", "gradient",  "autograd_detail", "kv_cache"};
}

/// In order of time within a memory space.
struct MemoryEvent {
    Timestamp time = 0;
    std::uint64_t address = 0;
    std::int64_t size = 0;
    std::int64_t requested = kUnknown;
    std::uint64_t stream = 0;
    MemoryTotals totals; // Afterwards.
    StackId stack;
    SliceId op;
    MemoryEventId origin; // For a free: the event that made the block.
    MemoryAction action = MemoryAction::Alloc;
    MemoryCategory category = MemoryCategory::Unknown;
    /// For a segment or an OOM: the place in Metadata::pools plus one, or 0 for the default pool.
    std::uint16_t pool = 0;

    /// The device's free bytes at an OOM, or 0 if unknown. An OOM has no address, so that column holds them.
    std::uint64_t freeOnDevice() const { return address; }
    std::int64_t requestedOrSize() const { return requested != kUnknown ? requested : size; }
    bool makesBlock() const {
        return action == MemoryAction::Alloc || action == MemoryAction::ExistingBlock ||
               action == MemoryAction::UnsampledBlock;
    }
    bool endsBlock() const {
        return action == MemoryAction::Free || action == MemoryAction::FreeRequested ||
               action == MemoryAction::Vanished;
    }

    static constexpr TableInfo kTable{"memory_events", "MEMS", "memory event", RowOrder::ByStart,
                                      CropRule::Starting};
    static constexpr std::array kSubsets{Subset{"allocations", "action = 'alloc'"}};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Plain>("action", row.action),
              field<Role::Plain>("address", row.address), field<Role::Amount>("size", row.size),
              field<Role::Amount>("requested", row.requested), field<Role::Plain>("stream", row.stream),
              field<Role::Link>("stack", row.stack), field<Role::Link>("operator", row.op),
              field<Role::Link>("origin", row.origin),
              field<Role::Amount>("total_allocated", row.totals.allocated),
              field<Role::Amount>("total_active", row.totals.active),
              field<Role::Amount>("total_reserved", row.totals.reserved),
              field<Role::Amount>("total_requested", row.totals.requested),
              field<Role::Plain>("category", row.category), field<Role::Pool>("pool", row.pool));
    }
};

} // namespace vramscope
