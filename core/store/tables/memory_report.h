#pragma once

#include "core/store/tables/memory_event.h"

namespace vramscope {

enum class ReportKind : std::uint8_t {
    AllocatorError, // PyTorch's allocator ran out.
    DriverError,    // The driver or a library did.
    Summary,        // The table of torch.cuda.memory_summary().
    Count
};
constexpr EnumNames<ReportKind> namesOf(ReportKind) {
    return {"allocator_error", "driver_error", "summary"};
}

/// What a message in a log says beyond the totals of its event. Any amount may be kUnknown.
struct MemoryReport {
    Timestamp time = 0;
    ReportKind kind = ReportKind::AllocatorError;
    MemoryEventId event;
    std::int64_t line = kUnknown; // In the log, from 1.
    std::int64_t request = kUnknown;
    std::int64_t deviceFree = kUnknown;
    std::int64_t allowed = kUnknown;    // A cap on the process.
    std::int64_t ownProcess = kUnknown; // With what it holds outside PyTorch.
    /// Of the processes that it lists by number. Without `ownProcess`, the job may be among them.
    std::int64_t listedProcesses = kUnknown, listedBytes = kUnknown;
    std::int64_t pooled = kUnknown;       // Free in private pools.
    std::int64_t unreleasable = kUnknown; // Free in segments that also hold tensors.
    std::int64_t ooms = kUnknown;         // So far.

    static constexpr TableInfo kTable{"memory_reports", "MREP", "memory report", RowOrder::ByStart,
                                      CropRule::Starting};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Plain>("kind", row.kind),
              field<Role::Need>("event", row.event), field<Role::Amount>("line", row.line),
              field<Role::Amount>("request", row.request), field<Role::Amount>("device_free", row.deviceFree),
              field<Role::Amount>("allowed", row.allowed), field<Role::Amount>("own_process", row.ownProcess),
              field<Role::Amount>("listed_processes", row.listedProcesses),
              field<Role::Amount>("listed_bytes", row.listedBytes), field<Role::Amount>("pooled", row.pooled),
              field<Role::Amount>("unreleasable", row.unreleasable), field<Role::Amount>("ooms", row.ooms));
    }
};

} // namespace vramscope
