// The types of tensors' elements. The agent uses this too.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace vramscope {

struct ElementType {
    std::string_view name;
    std::int64_t bytes;
};

/// In the order of c10::ScalarType, and named as in an operator's inputs.
inline constexpr std::array<ElementType, 30> kElementTypes{{
    {"u8", 1},       {"i8", 1},         {"i16", 2},        {"i32", 4},   {"i64", 8},      {"f16", 2},
    {"f32", 4},      {"f64", 8},        {"c32", 4},        {"c64", 8},   {"c128", 16},    {"bool", 1},
    {"qint8", 1},    {"quint8", 1},     {"qint32", 4},     {"bf16", 2},  {"quint4x2", 1}, {"quint2x4", 1},
    {"bits1x8", 1},  {"bits2x4", 1},    {"bits4x2", 1},    {"bits8", 1}, {"bits16", 2},   {"f8e5m2", 1},
    {"f8e4m3fn", 1}, {"f8e5m2fnuz", 1}, {"f8e4m3fnuz", 1}, {"u16", 2},   {"u32", 4},      {"u64", 8},
}};

constexpr ElementType elementTypeOf(int scalarType) {
    const bool isKnown = scalarType >= 0 && scalarType < std::ssize(kElementTypes);
    return isKnown ? kElementTypes[scalarType] : ElementType{"?", 0};
}

} // namespace vramscope
