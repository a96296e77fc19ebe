#include "core/ingest/occupancy.h"

#include <cmath>

namespace vramscope {

std::int8_t occupancyOf(const GpuWork& kernel, const Multiprocessors& gpu) {
    // Every GPU since Volta hands out threads, registers and shared memory in these units.
    constexpr double kWarp = 32, kRegisterUnit = 256, kSharedUnit = 128, kPartitions = 4;
    const auto product = [](const auto& sizes) {
        return static_cast<double>(sizes[0]) * sizes[1] * sizes[2];
    };
    const auto real = [](std::int64_t value) { return static_cast<double>(value); };
    const auto roundUp = [](double value, double unit) { return std::ceil(value / unit) * unit; };
    const double threads = product(kernel.block);
    if (threads <= 0 || product(kernel.grid) <= 0 || gpu.count <= 0 || gpu.threads <= 0) return kUnknown;

    const double warps = std::ceil(threads / kWarp);
    const double warpsByRegisters =
        kPartitions * std::floor(real(gpu.registers) / kPartitions /
                                 roundUp(kWarp * std::max(1U, kernel.registers), kRegisterUnit));
    const double shared =
        roundUp(std::max(1.0, kernel.sharedMemory + real(gpu.reservedSharedMemory)), kSharedUnit);
    const double resident = std::floor(std::min({real(gpu.blocks), real(gpu.threads) / kWarp / warps,
                                                 warpsByRegisters / warps, real(gpu.sharedMemory) / shared}));
    if (resident < 1) return kUnknown; // The kernel did run, so the GPU's limits are not those that we know.
    return static_cast<std::int8_t>(std::lround(
        100 * std::min(resident, product(kernel.grid) / real(gpu.count)) * threads / real(gpu.threads)));
}

} // namespace vramscope
