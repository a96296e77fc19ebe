#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

/// How the whole device ran, for every process, as NVML gave it. Any figure may be kUnknown.
struct DeviceCounters {
    /// Why its clock was lowered. These are bits.
    enum Throttle : std::int64_t { PowerCap = 1, Heat = 2, Hardware = 4, ClockSetting = 8 };

    Timestamp time = 0;
    std::int64_t busy = kUnknown; // In per cent of the time, like the next two.
    std::int64_t multiprocessors = kUnknown, tensorCores = kUnknown;
    std::int64_t power = kUnknown, powerLimit = kUnknown; // In milliwatts.
    std::int64_t energy = kUnknown;                       // In millijoules, since the driver was loaded.
    std::int64_t clock = kUnknown, topClock = kUnknown;   // Of the multiprocessors, in MHz.
    std::int64_t throttles = kUnknown;
    std::int64_t pcie = kUnknown; // In bytes a second, both ways together.

    static constexpr TableInfo kTable{"device_counters", "CNTR", "sample of counters", RowOrder::ByStart,
                                      CropRule::Sampled};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Amount>("busy_percent", row.busy),
              field<Role::Amount>("multiprocessor_percent", row.multiprocessors),
              field<Role::Amount>("tensor_core_percent", row.tensorCores),
              field<Role::Amount>("power_mw", row.power),
              field<Role::Amount>("power_limit_mw", row.powerLimit),
              field<Role::Amount>("energy_mj", row.energy), field<Role::Amount>("clock_mhz", row.clock),
              field<Role::Amount>("top_clock_mhz", row.topClock),
              field<Role::Amount>("throttles", row.throttles),
              field<Role::Amount>("pcie_bytes_per_s", row.pcie));
    }
};

} // namespace vramscope
