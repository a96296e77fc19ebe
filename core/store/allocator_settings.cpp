#include "core/store/allocator_settings.h"

#include <algorithm>
#include <bit>

namespace vramscope {

std::int64_t AllocatorSettings::rounded(std::int64_t requested) const {
    if (requested <= kSmallestBlock) return kSmallestBlock;
    const auto bytes = static_cast<std::uint64_t>(requested);
    const int interval = std::clamp(static_cast<int>(std::bit_width(bytes)) - 21, 0, 15);
    const std::int64_t divisions = roundupDivisions[interval];
    std::uint64_t step = kSmallestBlock;
    if (divisions > 1 && (requested - 1) / kSmallestBlock >= divisions)
        step = std::bit_floor(bytes) / std::bit_floor(static_cast<std::uint64_t>(divisions));
    return static_cast<std::int64_t>((bytes + step - 1) & ~(step - 1));
}

std::int64_t AllocatorSettings::segmentSizeFor(std::int64_t roundedSize) const {
    if (roundedSize <= kLargestSmallBlock) return kSmallSegment;
    if (roundedSize < kSmallestOwnSegment) return largeSegmentSize;
    return (roundedSize + kSmallSegment - 1) / kSmallSegment * kSmallSegment;
}

} // namespace vramscope
