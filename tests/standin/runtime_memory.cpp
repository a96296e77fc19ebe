// The CUDA runtime's devices and memory.
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <cupti_runtime_cbid.h>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/standin/driver_calls.h"

using namespace standin;

namespace {

struct Allocation {
    int device;
    std::size_t bytes;
};

std::mutex mutex;
auto& allocations = *new std::map<void*, Allocation>;
auto& pinned = *new std::map<const char*, std::size_t>;

} // namespace

bool standin::isPinned(const void* address) {
    const std::lock_guard lock(mutex);
    const auto next = pinned.upper_bound(static_cast<const char*>(address));
    return next != pinned.begin() && address < std::prev(next)->first + std::prev(next)->second;
}

cudaError_t cudaGetDeviceCount(int* count) {
    initialise();
    *count = kDevices;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
    *device = currentDevice();
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    currentDevice() = device;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
    *properties = {"Stand-in GPU"};
    properties->totalGlobalMem = kCapacity;
    properties->major = 8;
    properties->multiProcessorCount = 108;
    properties->warpSize = 32;
    properties->maxThreadsPerBlock = 1024;
    properties->maxThreadsPerMultiProcessor = 2048;
    properties->maxBlocksPerMultiProcessor = 32;
    properties->regsPerBlock = properties->regsPerMultiprocessor = 65536;
    properties->sharedMemPerBlock = properties->sharedMemPerMultiprocessor = 49152;
    properties->sharedMemPerBlockOptin = 166912; // An A100's. With less, fused attention finds no kernel.
    for (int axis = 0; axis < 3; ++axis) {
        properties->maxThreadsDim[axis] = axis == 2 ? 64 : 1024;
        properties->maxGridSize[axis] = axis == 0 ? INT32_MAX : 65535;
    }
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
    *value = attribute == cudaDevAttrMultiProcessorCount      ? 108
             : attribute == cudaDevAttrComputeCapabilityMajor ? 8
             : attribute == cudaDevAttrMaxGridDimX            ? INT32_MAX
                                                              : 0;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
    return cudaDriverGetVersion(version);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    *free = kCapacity - usedBytes(currentDevice());
    *total = kCapacity;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
    initialise();
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020);
    if (!reserve(currentDevice(), static_cast<std::int64_t>(bytes))) return cudaErrorMemoryAllocation;
    *address =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    traceMemory(true, *address, bytes);
    STANDIN_TRACE(cuMemAlloc_v2, reinterpret_cast<CUdeviceptr*>(address), bytes);
    const std::lock_guard lock(mutex);
    allocations[*address] = {currentDevice(), bytes};
    return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020);
    const std::lock_guard lock(mutex);
    if (const auto node = allocations.extract(address)) {
        traceMemory(false, address, node.mapped().bytes);
        release(node.mapped().device, static_cast<std::int64_t>(node.mapped().bytes));
        munmap(address, node.mapped().bytes);
        STANDIN_TRACE(cuMemFree_v2, reinterpret_cast<CUdeviceptr>(address));
    }
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned flags) {
    *address = std::memset(std::malloc(bytes), 1, bytes); // Pinned memory is resident.
    STANDIN_TRACE(cuMemHostAlloc, address, bytes, flags);
    const std::lock_guard lock(mutex);
    pinned[static_cast<const char*>(*address)] = bytes;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
    STANDIN_TRACE(cuMemFreeHost, address);
    const std::lock_guard lock(mutex);
    pinned.erase(static_cast<const char*>(address));
    std::free(address);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
    *attributes = {};
    return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** address, std::size_t bytes, cudaStream_t) {
    return cudaMalloc(address, bytes);
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t) {
    return cudaFree(address);
}
