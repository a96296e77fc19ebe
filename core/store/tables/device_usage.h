#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

/// The whole device's use, by every process, as NVML gave it.
struct DeviceUsage {
    Timestamp time = 0;
    std::int64_t used = 0;

    static constexpr TableInfo kTable{"device_usage", "USED", "device sample", RowOrder::ByStart,
                                      CropRule::Sampled};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Amount>("used", row.used));
    }
};

} // namespace vramscope
