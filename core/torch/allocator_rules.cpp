#include "core/torch/allocator_rules.h"

#include <algorithm>
#include <bit>

namespace vramscope {

std::int64_t roundedSize(const AllocatorSettings& settings, std::int64_t requested) {
    if (requested <= kSmallestBlock) return kSmallestBlock;
    const auto bytes = static_cast<std::uint64_t>(requested);
    const int interval = std::clamp(static_cast<int>(std::bit_width(bytes)) - 21, 0, 15);
    const std::int64_t divisions = settings.roundupDivisions[interval];
    std::uint64_t step = kSmallestBlock;
    if (divisions > 1 && (requested - 1) / kSmallestBlock >= divisions)
        step = std::bit_floor(bytes) / std::bit_floor(static_cast<std::uint64_t>(divisions));
    return static_cast<std::int64_t>((bytes + step - 1) & ~(step - 1));
}

std::int64_t segmentSizeFor(const AllocatorSettings& settings, std::int64_t rounded) {
    if (rounded <= kLargestSmallBlock) return kSmallSegment;
    if (rounded < kSmallestOwnSegment) return settings.largeSegmentSize;
    return (rounded + kSmallSegment - 1) / kSmallSegment * kSmallSegment;
}

} // namespace vramscope
