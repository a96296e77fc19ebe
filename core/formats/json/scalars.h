// Writes strings and numbers as valid JSON.
#pragma once

#include <string_view>

#include "core/formats/json/repairs.h"

namespace vramscope::json {

/// From this many microseconds on, a double no longer holds every nanosecond.
inline constexpr double kExactMicroseconds = 8e12;

/// `content` is what stood between the quotes.
void appendString(std::string& json, std::string_view content, Repairs& repairs);
/// False if `token` is no number, nor true, false or null. A number that a double or an integer would not
/// hold exactly is written as a string of its digits.
bool appendLiteral(std::string& json, std::string_view token, Repairs& repairs);

} // namespace vramscope::json
