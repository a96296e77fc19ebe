#pragma once

#include "core/base/json.h"
#include "core/store/tables/tables.h"

namespace vramscope {

/// Null for kUnknown.
inline Json ifKnown(std::int64_t value, bool isKnown = true) {
    return isKnown && value != kUnknown ? Json(value) : Json();
}

} // namespace vramscope
