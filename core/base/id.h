#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace vramscope {

/// A row's number in the table of `Row`, or none. The type keeps one table's numbers out of another.
template <class Row>
class Id {
public:
    using Target = Row;

    constexpr Id() = default;
    constexpr explicit Id(std::size_t index) : value_(static_cast<std::uint32_t>(index + 1)) {}

    constexpr explicit operator bool() const { return value_ != 0; }
    constexpr std::size_t index() const { return value_ - 1; }

    /// The index plus one, with 0 for none.
    constexpr std::uint32_t raw() const { return value_; }
    static constexpr Id fromRaw(std::uint32_t raw) { return Id(std::size_t{raw} - 1); }

    constexpr bool operator==(const Id&) const = default;
    constexpr std::strong_ordering operator<=>(const Id& other) const { return value_ <=> other.value_; }

private:
    std::uint32_t value_ = 0;
};

} // namespace vramscope
