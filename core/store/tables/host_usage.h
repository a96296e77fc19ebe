#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

/// The resident memory of one of the job's processes.
struct HostUsage {
    Timestamp time = 0;
    std::int64_t resident = 0;
    std::int64_t anonymous = 0; // The part that is neither a file's nor shared.
    std::int64_t workers = 0;   // That part, of all the processes below it.

    static constexpr TableInfo kTable{"host_usage", "HOST", "host sample", RowOrder::ByStart,
                                      CropRule::Sampled};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Amount>("resident", row.resident),
              field<Role::Amount>("anonymous", row.anonymous), field<Role::Amount>("workers", row.workers));
    }
};

} // namespace vramscope
