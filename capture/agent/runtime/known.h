// What a thread has already defined for the host, by a hash of 64 bits alone. Fetching the key to compare it
// would cost as much as the rest of a hook.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

namespace vramscope::agent {

template <class Value>
using Known = tsl::robin_map<std::uint64_t, Value>;

/// Bounds our memory in a job that makes new names or code for ever. What is forgotten is defined again.
template <class Value>
void makeRoom(Known<Value>& known) {
    constexpr std::size_t kMaxEntries = 100'000;
    if (known.size() >= kMaxEntries) known.clear();
}

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    const __uint128_t product = static_cast<__uint128_t>(a ^ 0x9E3779B97F4A7C15) * (b ^ 0xD6E8FEB86659FD93);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

} // namespace vramscope::agent
