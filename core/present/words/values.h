// Numbers with a unit, as tables and sentences show them.
#pragma once

#include <array>
#include <optional>

#include "core/store/schema/schema.h"

namespace vramscope {

/// A share is in hundredths of a per cent. A change has a sign, and is kUnknownChange in place of kUnknown.
enum class Unit { Count, Bytes, Time, Moment, Share, Triple, FlopRate, ByteRate, BytesChange, TimeChange };

inline constexpr std::int64_t kUnknownChange = INT64_MIN;

/// For Unit::Share. Unknown if the whole is 0.
std::int64_t shareValue(std::int64_t part, std::int64_t whole);

/// For Unit::Triple: a grid or a block.
std::int64_t tripleValue(const std::array<std::int32_t, 3>& sizes);

/// For a rate, which is for one second.
std::int64_t rateValue(std::optional<double> rate);
/// A dash for kUnknown.
std::string formatValue(std::int64_t value, Unit unit);

/// "87 %"
std::string shareOf(std::int64_t part, std::int64_t whole);

} // namespace vramscope
