#pragma once

#include <cstddef>

namespace vramscope {

inline constexpr std::size_t kCacheLine = 64;

/// For a loop that goes along rows which are not in this core's cache.
template <bool kForWriting, class Row>
[[gnu::always_inline]] inline void prefetchRow(const Row* row) {
    for (std::size_t offset = 0; offset < sizeof(Row); offset += kCacheLine)
        __builtin_prefetch(reinterpret_cast<const char*>(row) + offset, kForWriting ? 1 : 0);
}

} // namespace vramscope
