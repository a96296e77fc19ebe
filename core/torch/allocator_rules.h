// How PyTorch's caching allocator sizes blocks and segments.
#pragma once

#include "core/store/allocator_settings.h"

namespace vramscope {

inline constexpr std::int64_t kSmallestBlock = 512;
/// Requests up to this size are served from small segments. No larger one leaves a hole this small.
inline constexpr std::int64_t kLargestSmallBlock = 1 << 20;
inline constexpr std::int64_t kSmallSegment = 2 << 20;
/// A request of this size gets a segment that just fits it.
inline constexpr std::int64_t kSmallestOwnSegment = 10 << 20;

/// The least that the allocator hands out for a request.
std::int64_t roundedSize(const AllocatorSettings& settings, std::int64_t requested);
/// What the allocator asks of the device when its cache has no room.
std::int64_t segmentSizeFor(const AllocatorSettings& settings, std::int64_t rounded);
/// Whether a large block leaves the rest of its hole in an ordinary segment to others.
inline bool splits(const AllocatorSettings& settings, std::int64_t rounded, std::int64_t rest) {
    return rest > kLargestSmallBlock && (!settings.maxSplitSize || rounded < *settings.maxSplitSize);
}

} // namespace vramscope
