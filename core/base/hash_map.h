// An open-addressing map, for tables that are looked up once an event. Any insertion or erasure moves
// entries.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace vramscope {

/// The map uses the low bits, which are all zero in aligned addresses, so numbers are stirred.
struct StirredHash {
    std::size_t operator()(std::uint64_t value) const {
        value = (value ^ value >> 32) * 0x9E3779B97F4A7C15ULL;
        value = (value ^ value >> 29) * 0xBF58476D1CE4E5B9ULL;
        return value ^ value >> 32;
    }
    template <class A, class B>
    std::size_t operator()(const std::pair<A, B>& pair) const {
        return (*this)((*this)(pair.first) + static_cast<std::uint64_t>(pair.second));
    }
    std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

template <class Key, class Value>
using HashMap = tsl::robin_map<Key, Value, StirredHash>;

} // namespace vramscope
