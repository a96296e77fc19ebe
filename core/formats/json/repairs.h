#pragma once

#include <array>
#include <cstdint>

#include "core/store/notice.h"

namespace vramscope::json {

/// The counts of those before CutShort are the arguments of the notice "json_repaired", in this order.
enum class Repair : std::uint8_t {
    StrayQuote,
    MissingQuote,
    Backslash,
    ControlCharacter,
    Encoding,
    BareWord,
    Number,
    MissingValue,
    Comma,
    Bracket,
    StrayText,
    CutShort,
    Count
};

/// How often each kind of fault was repaired. A string counts once for each kind in it.
class Repairs {
public:
    void add(Repair kind) { ++counts_[static_cast<std::size_t>(kind)]; }
    std::int64_t count(Repair kind) const { return counts_[static_cast<std::size_t>(kind)]; }
    Repairs& operator+=(const Repairs& other);
    /// Empty if nothing was repaired.
    std::vector<Notice> notices() const;

private:
    std::array<std::int64_t, static_cast<std::size_t>(Repair::Count)> counts_{};
};

} // namespace vramscope::json
