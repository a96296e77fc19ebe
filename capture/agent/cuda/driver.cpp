#include "capture/agent/cuda/driver.h"

#include <cuda.h>

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::cuda_driver {
namespace {

constexpr std::string_view kDriver = "libcuda.so";
constexpr std::array kMultiprocessorLimits{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                           CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
                                           CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
                                           CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
                                           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
                                           CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK};

std::atomic<bool> isRunning = false;

} // namespace

int deviceCount() {
    static std::atomic<decltype(&cuDeviceGetCount)> getCount = nullptr;
    static std::atomic<std::uint64_t> searchedAt = 0;
    if (getCount == nullptr) {
        const std::uint64_t loads = Library::loadCount();
        const auto driver = searchedAt != loads ? Library::find(kDriver) : std::nullopt;
        if (driver)
            getCount = reinterpret_cast<decltype(&cuDeviceGetCount)>(driver->symbol("cuDeviceGetCount"));
        searchedAt = loads;
    }
    int count = 0;
    if (getCount == nullptr || getCount.load()(&count) != CUDA_SUCCESS) return 0;
    if (count > 0) isRunning = true;
    return count;
}

bool wasSeenRunning() {
    return isRunning;
}

int majorVersion() {
    decltype(&cuDriverGetVersion) getVersion = nullptr;
    int version = 0;
    const auto driver = Library::find(kDriver);
    if (driver && driver->bind(getVersion, "cuDriverGetVersion")) getVersion(&version);
    return version / 1000;
}

bool spareGraphCaptures() {
    decltype(&cuThreadExchangeStreamCaptureMode) exchange = nullptr;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    const auto driver = Library::find(kDriver);
    return driver && driver->bind(exchange, "cuThreadExchangeStreamCaptureMode") &&
           exchange(&mode) == CUDA_SUCCESS;
}

void sendDevices() {
    decltype(&cuDeviceGet) getDevice = nullptr;
    decltype(&cuDeviceGetName) getName = nullptr;
    decltype(&cuDeviceGetUuid) getUuid = nullptr;
    decltype(&cuDeviceTotalMem) getCapacity = nullptr;
    const auto driver = Library::find(kDriver);
    if (!driver || !driver->bind(getDevice, "cuDeviceGet") || !driver->bind(getName, "cuDeviceGetName") ||
        !driver->bind(getUuid, "cuDeviceGetUuid_v2") || !driver->bind(getCapacity, "cuDeviceTotalMem_v2")) {
        return;
    }
    decltype(&cuDeviceGetAttribute) getAttribute = nullptr;
    driver->bind(getAttribute, "cuDeviceGetAttribute");
    for (int index = 0, count = deviceCount(); index < count; ++index) {
        CUdevice device = 0;
        std::array<char, 256> name{};
        CUuuid uuid{};
        std::size_t capacity = 0;
        if (getDevice(&device, index) != CUDA_SUCCESS || getUuid(&uuid, device) != CUDA_SUCCESS ||
            getName(name.data(), name.size() - 1, device) != CUDA_SUCCESS ||
            getCapacity(&capacity, device) != CUDA_SUCCESS) {
            continue;
        }
        protocol::Device record{index, static_cast<std::int64_t>(capacity)};
        std::memcpy(record.uuid.data(), uuid.bytes, record.uuid.size());
        for (std::size_t i = 0; i < kMultiprocessorLimits.size() && getAttribute != nullptr; ++i)
            getAttribute(&record.multiprocessors[i], kMultiprocessorLimits[i], device);
        emit(record, name.data());
    }
}

} // namespace vramscope::agent::cuda_driver
