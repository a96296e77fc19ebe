#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

enum class PhaseKind : std::uint8_t { Forward, Backward, Optimizer, Count };
constexpr EnumNames<PhaseKind> namesOf(PhaseKind) {
    return {"forward", "backward", "optimizer"};
}

struct Phase {
    TimeRange range;
    PhaseKind kind = PhaseKind::Forward;

    static constexpr TableInfo kTable{"phases", "PHAS", "phase", RowOrder::Disjoint, CropRule::Overlapping};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Plain>("kind", row.kind));
    }
};

} // namespace vramscope
