#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

/// The evidence that ends a step, best first. A recording's steps are those of the best kind that it has.
enum class StepKind : std::uint8_t { Optimizer, Profiler, Backward, ModuleCall, Count };
constexpr EnumNames<StepKind> namesOf(StepKind) {
    return {"optimizer", "profiler", "backward", "module_call"};
}

/// Steps of one kind do not overlap.
struct Step {
    TimeRange range;
    StepKind kind = StepKind::Optimizer;
    bool isWhole = true; // False if it was under way at attach, or events were dropped in it.

    static constexpr TableInfo kTable{"step_candidates", "STEP", "step", RowOrder::Disjoint,
                                      CropRule::Inside};
    static constexpr std::array kSubsets{
        Subset{"steps", "kind = (SELECT value FROM metadata WHERE key = 'step_kind')"}};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Plain>("kind", row.kind), field<Role::Plain>("whole", row.isWhole));
    }
};

} // namespace vramscope
