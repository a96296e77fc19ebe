#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace vramscope {

/// Stored in .vrs files by number: add new ones at the end.
enum class DeviceKind : std::uint8_t { Cuda, Cpu, Xpu, Mps, Hpu, Mtia, Other, Npu, Count };
enum class Allocator : std::uint8_t {
    Torch,    // PyTorch's usual one for the device.
    Pinned,   // Its cache of page-locked host memory.
    Driver,   // What the job takes from the driver directly.
    Borrowed, // Tensors in host memory that something else made, such as NumPy. Only a census sees it.
    Count
};

/// Whose memory it is, and where: one allocator's memory on one device in one process. For a stream of GPU
/// work, the device that it runs on.
struct MemorySpace {
    static constexpr int kMaxIndexes = 1 << 10;
    static constexpr int kMaxProcesses = 1 << 14;

    DeviceKind kind = DeviceKind::Cpu;
    Allocator allocator = Allocator::Torch;
    std::uint16_t index = 0;
    std::uint16_t process = 0; // Its place in Metadata::processes.

    bool isHost() const { return kind == DeviceKind::Cpu; }
    bool isValid() const {
        return kind < DeviceKind::Count && allocator < Allocator::Count && index < kMaxIndexes &&
               process < kMaxProcesses;
    }

    /// As files hold it. The first process's CPU is -1, and its CUDA devices are their indexes.
    std::int32_t number() const;
    /// Not valid if no space has that number.
    static MemorySpace fromNumber(std::int64_t number);

    bool operator==(const MemorySpace&) const = default;
    /// By process, and in each the host's memory first.
    std::strong_ordering operator<=>(const MemorySpace& other) const { return order() <=> other.order(); }

private:
    std::uint64_t order() const {
        const std::uint64_t place = isHost() ? 0 : 1 + static_cast<std::uint64_t>(kind);
        return std::uint64_t{process} << 40 | place << 24 | std::uint64_t{index} << 8 |
               static_cast<std::uint64_t>(allocator);
    }
};

inline constexpr MemorySpace kCpu;

/// An index that no machine has gives a space that is not valid.
constexpr MemorySpace accelerator(DeviceKind kind, std::int64_t index) {
    const bool isPossible = index >= 0 && index < MemorySpace::kMaxIndexes;
    return {.kind = kind, .index = static_cast<std::uint16_t>(isPossible ? index : MemorySpace::kMaxIndexes)};
}
constexpr MemorySpace cuda(std::int64_t index) {
    return accelerator(DeviceKind::Cuda, index);
}

/// Its name in JSON, in SQL and on the command line: "cpu", "cuda:0", "xpu:1", "pinned", "cuda:0/driver" or
/// "cpu/borrowed". Those of a merged recording's later processes start like "process1/".
std::string spaceKey(MemorySpace space);

} // namespace vramscope
