#pragma once

#include "core/store/tables/slice.h"

namespace vramscope {

using GpuWorkId = Id<struct GpuWork>;

enum class GpuWorkKind : std::uint8_t { Kernel, Copy, Memset, Count };
constexpr EnumNames<GpuWorkKind> namesOf(GpuWorkKind) {
    return {"kernel", "copy", "memset"};
}

/// In order of start within a lane, but not across streams.
struct GpuWork {
    Timestamp start = 0, end = 0;
    Timestamp launched = kUnknown;
    std::int64_t bytes = 0;
    StringId name;
    TrackId track;
    SliceId op; // The innermost operator around the launch.
    StackId stack;
    // For a CUDA graph's work: the operator that launched it during the graph's capture, and its stack.
    StringId capturedOp;
    StackId capturedStack;
    std::array<std::int32_t, 3> grid{}, block{};
    std::uint32_t graph = 0; // Not 0 when replayed from a CUDA graph.
    std::uint32_t registers = 0, sharedMemory = 0;
    std::uint16_t lane = 0;
    GpuWorkKind kind = GpuWorkKind::Kernel;
    std::int8_t occupancy = kUnknown; // An estimate, in per cent.
    bool isPageable = false;          // A copy to or from host memory that is not pinned.

    static constexpr TableInfo kTable{"gpu_work", "GPUW", "GPU event", RowOrder::Any, CropRule::Starting};
    static constexpr std::array kSubsets{Subset{"kernels", "kind = 'kernel'"}};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.start), field<Role::End>("end_ns", row.end),
              field<Role::Time>("launched_ns", row.launched), field<Role::Plain>("kind", row.kind),
              field<Role::Need>("name", row.name), field<Role::Need>("track", row.track),
              field<Role::Plain>("lane", row.lane), field<Role::Link>("operator", row.op),
              field<Role::Link>("stack", row.stack), field<Role::Amount>("bytes", row.bytes),
              field<Role::Plain>("grid_x", row.grid[0]), field<Role::Plain>("grid_y", row.grid[1]),
              field<Role::Plain>("grid_z", row.grid[2]), field<Role::Plain>("block_x", row.block[0]),
              field<Role::Plain>("block_y", row.block[1]), field<Role::Plain>("block_z", row.block[2]),
              field<Role::Plain>("graph", row.graph), field<Role::Plain>("registers", row.registers),
              field<Role::Plain>("shared_memory", row.sharedMemory),
              field<Role::Amount>("occupancy", row.occupancy),
              field<Role::Link>("captured_operator", row.capturedOp),
              field<Role::Link>("captured_stack", row.capturedStack),
              field<Role::Plain>("pageable", row.isPageable));
    }
};

} // namespace vramscope
