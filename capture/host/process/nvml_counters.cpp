#include <cmath>
#include <memory>

#include "capture/host/process/nvml.h"
#include "capture/host/process/nvml_call.h"

namespace vramscope {
namespace {

enum CounterQuestion : unsigned {
    Busy,
    Power,
    AveragePower,
    PowerLimit,
    Energy,
    Clock,
    TopClock,
    Reasons,
    OldReasons,
    Pcie,
    Activity
};

/// Asks unless the device has said that it cannot answer.
template <class Ask>
bool answers(unsigned& unsupported, CounterQuestion question, const Ask& ask) {
    if ((unsupported >> question & 1) != 0) return false;
    const nvmlReturn_t result = ask();
    if (result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_FUNCTION_NOT_FOUND ||
        result == NVML_ERROR_NO_PERMISSION || result == NVML_ERROR_INVALID_ARGUMENT)
        unsupported |= 1U << question;
    return result == NVML_SUCCESS;
}

/// The bit for an idle device is left out.
std::int64_t throttlesIn(unsigned long long reasons) {
    constexpr unsigned long long kClockSetting = 0x2, kPowerCap = 0x4, kSlowdown = 0x8, kHeat = 0x20 | 0x40,
                                 kPowerBrake = 0x80;
    const auto has = [reasons](unsigned long long bits) { return (reasons & bits) != 0; };
    return (has(kPowerCap) ? std::int64_t{DeviceCounters::PowerCap} : 0) |
           (has(kHeat) ? std::int64_t{DeviceCounters::Heat} : 0) |
           (has(kPowerBrake) || (has(kSlowdown) && !has(kHeat)) ? std::int64_t{DeviceCounters::Hardware}
                                                                : 0) |
           (has(kClockSetting) ? std::int64_t{DeviceCounters::ClockSetting} : 0);
}

} // namespace

// From Hopper on, two samples give how busy the multiprocessors were between them.
void Nvml::readActivity(void* handle, CounterState& state, DeviceCounters& counters) const {
    auto& [earlier, later] = state.activity;
    std::swap(earlier, later);
    auto* sample = static_cast<nvmlGpmSample_t>(later);
    const bool isSampled = answers(state.unsupported, Activity, [&] {
        if (sample == nullptr && !VRAMSCOPE_NVML(library_, nvmlGpmSampleAlloc, &sample))
            return NVML_ERROR_NOT_SUPPORTED;
        return VRAMSCOPE_NVML(library_, nvmlGpmSampleGet, static_cast<nvmlDevice_t>(handle), sample)
                   ? NVML_SUCCESS
                   : NVML_ERROR_NOT_SUPPORTED;
    });
    later = sample;
    if (!isSampled || earlier == nullptr) return;
    const auto query = std::make_unique<nvmlGpmMetricsGet_t>();
    query->version = NVML_GPM_METRICS_GET_VERSION;
    query->numMetrics = 2;
    query->sample1 = static_cast<nvmlGpmSample_t>(earlier);
    query->sample2 = sample;
    query->metrics[0].metricId = NVML_GPM_METRIC_SM_UTIL;
    query->metrics[1].metricId = NVML_GPM_METRIC_ANY_TENSOR_UTIL;
    if (!VRAMSCOPE_NVML(library_, nvmlGpmMetricsGet, query.get())) return;
    const auto percentOf = [](const nvmlGpmMetric_t& metric) -> std::int64_t {
        return metric.nvmlReturn == NVML_SUCCESS && metric.value >= 0 && metric.value <= 100
                   ? std::llround(metric.value)
                   : kUnknown;
    };
    counters.multiprocessors = percentOf(query->metrics[0]);
    counters.tensorCores = percentOf(query->metrics[1]);
}

DeviceCounters Nvml::counters(const std::string& uuid) const {
    // Each direction blocks for 20 ms.
    constexpr unsigned kSamplesForEachOfPcie = 25;
    DeviceCounters counters;
    auto* const device = static_cast<nvmlDevice_t>(handleOf(uuid));
    if (device == nullptr) return counters;
    const std::lock_guard lock(counterMutex_);
    CounterState& state = counterStates_[uuid];
    const auto asks = [&state](CounterQuestion question, const auto& ask) {
        return answers(state.unsupported, question, ask);
    };
#define VRAMSCOPE_ASK(question, function, ...) \
    asks(question, [&] { return VRAMSCOPE_NVML_RESULT(library_, function, device, __VA_ARGS__); })
    unsigned number = 0, more = 0;
    unsigned long long wide = 0;
    if (nvmlUtilization_t use{}; VRAMSCOPE_ASK(Busy, nvmlDeviceGetUtilizationRates, &use))
        counters.busy = use.gpu;
    // Recent cards average the older call's answer over a second.
    if (nvmlFieldValue_t field{.fieldId = NVML_FI_DEV_POWER_INSTANT};
        VRAMSCOPE_ASK(Power, nvmlDeviceGetFieldValues, 1, &field) && field.nvmlReturn == NVML_SUCCESS) {
        counters.power = field.value.uiVal;
    } else if (VRAMSCOPE_ASK(AveragePower, nvmlDeviceGetPowerUsage, &number)) {
        counters.power = number;
    }
    if (VRAMSCOPE_ASK(PowerLimit, nvmlDeviceGetEnforcedPowerLimit, &number)) counters.powerLimit = number;
    if (VRAMSCOPE_ASK(Energy, nvmlDeviceGetTotalEnergyConsumption, &wide))
        counters.energy = static_cast<std::int64_t>(wide);
    if (VRAMSCOPE_ASK(Clock, nvmlDeviceGetClockInfo, NVML_CLOCK_SM, &number)) counters.clock = number;
    if (VRAMSCOPE_ASK(TopClock, nvmlDeviceGetMaxClockInfo, NVML_CLOCK_SM, &number))
        counters.topClock = number;
    if (VRAMSCOPE_ASK(Reasons, nvmlDeviceGetCurrentClocksEventReasons, &wide) || asks(OldReasons, [&] {
            return callNvml<decltype(nvmlDeviceGetCurrentClocksEventReasons)>(
                library_, "nvmlDeviceGetCurrentClocksThrottleReasons", device, &wide);
        }))
        counters.throttles = throttlesIn(wide);
    if (state.samples++ % kSamplesForEachOfPcie == 1 &&
        VRAMSCOPE_ASK(Pcie, nvmlDeviceGetPcieThroughput, NVML_PCIE_UTIL_TX_BYTES, &number) &&
        VRAMSCOPE_ASK(Pcie, nvmlDeviceGetPcieThroughput, NVML_PCIE_UTIL_RX_BYTES, &more))
        counters.pcie = (std::int64_t{number} + more) * 1024;
#undef VRAMSCOPE_ASK
    readActivity(device, state, counters);
    return counters;
}

} // namespace vramscope
