// NVML numbers the devices the other way round, as it may under CUDA_VISIBLE_DEVICES.
#include <nvml.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/standin/machine.h"

using namespace standin;

namespace {

std::array<int, kDevices> handles{0, 1};

nvmlDevice_t handleOf(int device) {
    return reinterpret_cast<nvmlDevice_t>(&handles.at(device));
}

} // namespace

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
    *count = kDevices;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
    *device = handleOf(kDevices - 1 - static_cast<int>(index));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
    countUuidLookup();
    for (int index = 0; index < kDevices; ++index) {
        *device = handleOf(index);
        if (uuid == "GPU-ab010203-0405-0607-0809-0a0b0c0d0e0" + std::to_string(index)) return NVML_SUCCESS;
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
    std::snprintf(uuid, size, "GPU-ab010203-0405-0607-0809-0a0b0c0d0e0%d", *reinterpret_cast<int*>(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t, char* name, unsigned size) {
    std::strncpy(name, "Stand-in GPU", size);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
    if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (std::getenv("STANDIN_UNIFIED_MEMORY") != nullptr) return NVML_ERROR_NOT_SUPPORTED;
    memory->reserved = 1 << 20;
    memory->total = kCapacity + memory->reserved;
    memory->used = usedBytes(*reinterpret_cast<int*>(device));
    memory->free = kCapacity - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* processes) {
    const auto users = usersOf(*reinterpret_cast<int*>(device));
    if (std::exchange(*count, users.size()) < users.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
    const char* hostsPid = std::getenv("STANDIN_HOST_PID"); // As older drivers give it in a container.
    for (const auto& [pid, bytes] : users)
        *processes++ = {static_cast<unsigned>(hostsPid != nullptr ? std::strtol(hostsPid, nullptr, 10) : pid),
                        static_cast<unsigned long long>(bytes)};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* use) {
    *use = {wasBusy(*reinterpret_cast<int*>(device)) ? 90U : 0U, 0};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
    *milliwatts = wasBusy(*reinterpret_cast<int*>(device)) ? 250'000 : 60'000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t, unsigned* milliwatts) {
    *milliwatts = 300'000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t, nvmlClockType_t, unsigned* megahertz) {
    *megahertz = 1400;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t, nvmlClockType_t, unsigned* megahertz) {
    *megahertz = std::getenv("STANDIN_HOT") != nullptr ? 700 : 1400;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* reasons) {
    *reasons = std::getenv("STANDIN_HOT") != nullptr      ? nvmlClocksEventReasonSwThermalSlowdown
               : wasBusy(*reinterpret_cast<int*>(device)) ? nvmlClocksEventReasonNone
                                                          : nvmlClocksEventReasonGpuIdle;
    return NVML_SUCCESS;
}
