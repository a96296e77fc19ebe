#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

/// A time in which events were dropped.
struct Gap {
    TimeRange range;
    std::int64_t events = 0;

    static constexpr TableInfo kTable{"gaps", "GAPS", "gap", RowOrder::Any, CropRule::Overlapping};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Plain>("events", row.events));
    }
};

} // namespace vramscope
