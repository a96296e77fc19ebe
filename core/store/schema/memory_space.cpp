#include "core/store/schema/memory_space.h"

#include <fmt/core.h>

namespace vramscope {
namespace {

// Where each part starts in a space's number. The index has the lowest bits.
constexpr int kKindShift = 10, kAllocatorShift = 14, kProcessShift = 17;

} // namespace

std::int32_t MemorySpace::number() const {
    if (*this == kCpu) return -1;
    return index | static_cast<int>(kind) << kKindShift | static_cast<int>(allocator) << kAllocatorShift |
           process << kProcessShift;
}

MemorySpace MemorySpace::fromNumber(std::int64_t number) {
    if (number == -1) return kCpu;
    if (number < 0 || number > INT32_MAX) return {DeviceKind::Count};
    const auto bits = [number](int from, int to) { return (number >> from) & ((1 << (to - from)) - 1); };
    return {static_cast<DeviceKind>(bits(kKindShift, kAllocatorShift)),
            static_cast<Allocator>(bits(kAllocatorShift, kProcessShift)),
            static_cast<std::uint16_t>(bits(0, kKindShift)),
            static_cast<std::uint16_t>(number >> kProcessShift)};
}

std::string spaceKey(MemorySpace space) {
    constexpr std::array<const char*, static_cast<std::size_t>(DeviceKind::Count)> kKinds{
        "cuda", "cpu", "xpu", "mps", "hpu", "mtia", "accelerator", "npu"};
    std::string key = kKinds.at(static_cast<std::size_t>(space.kind));
    if (!space.isHost()) key += fmt::format(":{}", space.index);
    if (space.allocator == Allocator::Pinned) key = "pinned";
    if (space.allocator == Allocator::Driver) key += "/driver";
    if (space.allocator == Allocator::Borrowed) key += "/borrowed";
    return space.process == 0 ? key : fmt::format("process{}/{}", space.process, key);
}

} // namespace vramscope
