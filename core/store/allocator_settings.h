// The settings of PyTorch's caching allocator that decide where a block goes and how large it is.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace vramscope {

struct AllocatorSettings {
    static constexpr std::int64_t kSmallestBlock = 512;
    /// Requests up to this size are served from small segments. No larger one leaves a hole this small.
    static constexpr std::int64_t kLargestSmallBlock = 1 << 20;
    static constexpr std::int64_t kSmallSegment = 2 << 20;
    /// A request of this size gets a segment that just fits it.
    static constexpr std::int64_t kSmallestOwnSegment = 10 << 20;
    static constexpr std::size_t kIntervals = 16;

    std::string text; // PYTORCH_CUDA_ALLOC_CONF
    bool expandableSegments = false;
    std::optional<std::int64_t> maxSplitSize;
    double garbageCollectionThreshold = 0;
    /// For requests from 1 MiB, from 2 MiB, from 4 MiB and so on. Smaller ones use the first.
    std::array<std::int64_t, kIntervals> roundupDivisions{};
    std::int64_t largeSegmentSize = 20 << 20;
    /// How much too large a block above maxSplitSize may be. By default, largeSegmentSize.
    std::optional<std::int64_t> maxNonSplitRounding;
    double memoryFraction = 1;

    /// The least that the allocator hands out for a request.
    std::int64_t rounded(std::int64_t requested) const;
    /// What the allocator asks of the device when its cache has no room.
    std::int64_t segmentSizeFor(std::int64_t roundedSize) const;
    /// Whether a large block leaves the rest of its hole in an ordinary segment to others.
    bool splits(std::int64_t roundedSize, std::int64_t rest) const {
        return rest > kLargestSmallBlock && (!maxSplitSize || roundedSize < *maxSplitSize);
    }

    bool operator==(const AllocatorSettings&) const = default;
};

} // namespace vramscope
