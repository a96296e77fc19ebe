#pragma once

#include "core/store/tables/symbols.h"

namespace vramscope {

/// A named moment.
struct Marker {
    Timestamp time = 0;
    StringId name;

    static constexpr TableInfo kTable{"markers", "MARK", "marker", RowOrder::Any, CropRule::Starting};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Need>("name", row.name));
    }
};

} // namespace vramscope
