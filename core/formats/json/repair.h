// Rewrites broken JSON as valid JSON, for a strict parser to read. Valid JSON keeps its meaning, and counts
// no repairs. Both functions throw Unreadable past the limits.
#pragma once

#include <string_view>

#include "core/formats/json/repairs.h"

namespace vramscope::json {

struct Repaired {
    std::string json;
    Repairs repairs;
    /// How much of the text that covers. The rest is an unfinished item, or follows the closing bracket.
    std::size_t used = 0;
    bool isClosed = false;
};

enum class Elements : char { Objects = '{', Arrays = '[' };

/// `text` is inside an array, at the start of an element. Gives an array of the whole elements in it.
/// Unless `isLast`, more text follows.
Repaired repairElements(std::string_view text, Elements kind, bool isLast);
/// `text` is inside an object, at the start of a key. Gives an object of the whole members in it.
Repaired repairMembers(std::string_view text);

} // namespace vramscope::json
