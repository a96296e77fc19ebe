// The settings of PyTorch's caching allocator that decide how large a block is.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace vramscope {

struct AllocatorSettings {
    static constexpr std::int64_t kSmallestBlock = 512;
    /// Requests up to this size have segments of their own, and no larger one leaves a hole this small.
    static constexpr std::int64_t kLargestSmallBlock = 1 << 20;
    static constexpr std::size_t kIntervals = 16;

    std::string text; // PYTORCH_CUDA_ALLOC_CONF
    bool expandableSegments = false;
    std::optional<std::int64_t> maxSplitSize;
    double garbageCollectionThreshold = 0;
    /// For requests from 1 MiB, from 2 MiB, from 4 MiB and so on. Smaller ones use the first.
    std::array<std::int64_t, kIntervals> roundupDivisions{};

    /// The least that the allocator hands out for a request.
    std::int64_t rounded(std::int64_t requested) const;
    /// Whether a large block leaves the rest of its hole in an ordinary segment to others.
    bool splits(std::int64_t roundedSize, std::int64_t rest) const {
        return rest > kLargestSmallBlock && (!maxSplitSize || roundedSize < *maxSplitSize);
    }

    bool operator==(const AllocatorSettings&) const = default;
};

} // namespace vramscope
