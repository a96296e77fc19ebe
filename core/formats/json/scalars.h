// Writes strings and numbers as valid JSON.
#pragma once

#include <string_view>

#include "core/formats/json/repairs.h"

namespace vramscope::json {

/// `content` is what stood between the quotes.
void appendString(std::string& json, std::string_view content, Repairs& repairs);
/// False if `token` is no number, nor true, false or null. A number beyond the range of a double or an
/// integer is written as a string of its digits.
bool appendLiteral(std::string& json, std::string_view token, Repairs& repairs);

} // namespace vramscope::json
