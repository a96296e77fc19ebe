#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

enum class DriverWaitKind : std::uint8_t {
    // A thread waits for the GPU.
    Stream,
    Event,
    Device,
    // The driver or CUPTI holds a thread up.
    FullQueue,
    Loading, // Of a module or a kernel, or its compilation.
    Profiler,
    Count
};

constexpr EnumNames<DriverWaitKind> namesOf(DriverWaitKind) {
    return {"stream", "event", "device", "full_queue", "loading", "profiler"};
}

/// What CUPTI says about the time inside a CUDA call.
struct DriverWait {
    TimeRange range;
    std::int64_t stream = kUnknown; // The one that is waited for.
    DriverWaitKind kind = DriverWaitKind::Stream;

    static constexpr TableInfo kTable{"driver_waits", "WAIT", "wait in the driver", RowOrder::Any,
                                      CropRule::Overlapping};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Amount>("stream", row.stream), field<Role::Plain>("kind", row.kind));
    }
};

} // namespace vramscope
