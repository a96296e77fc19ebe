// What a rank knows of torch.distributed's work, from PyTorch's flight recorder or from a trace.
#pragma once

#include "core/store/tables/symbols.h"

namespace vramscope {

using ProcessGroupId = Id<struct ProcessGroup>;

/// A group as it stood at one time. Each reading of the flight recorder adds a row.
struct ProcessGroup {
    Timestamp seen = kUnknown;
    std::int64_t size = kUnknown;
    std::int64_t completed = kUnknown; // PyTorch's own count. It compares only with another rank's.
    StringId name;                     // The same on all ranks.
    StringId description;
    StringId members;  // As in "0-3,8", in the group's own order.
    MemorySpace space; // Only its process counts.

    static constexpr TableInfo kTable{"process_groups", "PGRP", "process group"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Time>("seen_ns", row.seen), field<Role::Amount>("size", row.size),
              field<Role::Amount>("completed", row.completed), field<Role::Need>("name", row.name),
              field<Role::Link>("description", row.description), field<Role::Link>("members", row.members),
              field<Role::Plain>("space", row.space));
    }
};

/// One call. If it was unfinished, the next reading lists it again.
struct Collective {
    TimeRange range; // In a trace, its kernel's. Otherwise from the call to its end, or only that call.
    std::int64_t calledAt = 0; // Unix time, which also reaches back before the recording. 0 if unknown.
    std::int64_t sequence = kUnknown; // In its group, and the same on all ranks.
    std::int64_t bytes = kUnknown;    // Of its input or its output, whichever is larger.
    ProcessGroupId group;
    StringId name;   // "nccl:all_reduce"
    StringId inputs; // As core/torch/inputs.h describes.
    StackId stack;
    bool isPointToPoint = false, isFinished = true;

    static constexpr TableInfo kTable{"collectives", "COLL", "collective", RowOrder::Any, CropRule::Starting};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Plain>("called_unix_ns", row.calledAt),
              field<Role::Amount>("sequence", row.sequence), field<Role::Amount>("bytes", row.bytes),
              field<Role::Need>("process_group", row.group), field<Role::Need>("name", row.name),
              field<Role::Link>("inputs", row.inputs), field<Role::Link>("stack", row.stack),
              field<Role::Plain>("point_to_point", row.isPointToPoint),
              field<Role::Plain>("finished", row.isFinished));
    }
};

} // namespace vramscope
