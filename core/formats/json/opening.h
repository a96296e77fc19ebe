#pragma once

#include <string_view>

#include "core/base/text.h"
#include "core/formats/json/scanning.h"

namespace vramscope::json {

/// How a file that may be JSON begins, after any byte-order mark and white space.
struct Opening {
    explicit Opening(std::string_view start)
        : offset(skipSpaces(start, start.size() - withoutByteOrderMark(start).size())),
          first(at(start, offset)),
          second(at(start, skipSpaces(start, offset + 1))) {}

    std::size_t offset;
    char first, second; // 0 beyond the end.

private:
    static char at(std::string_view text, std::size_t place) {
        return place < text.size() ? text[place] : '\0';
    }
};

} // namespace vramscope::json
