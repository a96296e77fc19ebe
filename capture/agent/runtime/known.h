// What a thread has already defined for the host, by a hash of 64 bits alone. Fetching the key to compare it
// would cost as much as the rest of a hook.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

namespace vramscope::agent {

template <class Value>
using Known = tsl::robin_map<std::uint64_t, Value>;

/// Bounds our memory in a job that makes new names or code for ever. What is forgotten is defined again.
template <class Value>
void makeRoom(Known<Value>& known) {
    constexpr std::size_t kMaxEntries = 100'000;
    if (known.size() >= kMaxEntries) known.clear();
}

/// The ids of things that never move or go, by address. It keeps the latest that share a place.
class IdsByAddress {
public:
    /// 0 if it is not here.
    std::uint32_t find(const void* address) const {
        const Entry& entry = entries_[placeOf(address)];
        return entry.address == address ? entry.id : 0;
    }
    void prefetch(const void* address) const { __builtin_prefetch(&entries_[placeOf(address)]); }
    void set(const void* address, std::uint32_t id) { entries_[placeOf(address)] = {address, id}; }

private:
    static constexpr int kBits = 10;
    struct Entry {
        const void* address = nullptr;
        std::uint32_t id = 0;
    };

    static std::size_t placeOf(const void* address) {
        return reinterpret_cast<std::uintptr_t>(address) * 0x9E3779B97F4A7C15 >> (64 - kBits);
    }

    std::vector<Entry> entries_ = std::vector<Entry>(std::size_t{1} << kBits);
};

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    const __uint128_t product = static_cast<__uint128_t>(a ^ 0x9E3779B97F4A7C15) * (b ^ 0xD6E8FEB86659FD93);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

} // namespace vramscope::agent
