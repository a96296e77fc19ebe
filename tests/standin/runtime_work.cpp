// The CUDA runtime's streams, events, launches and graphs.
#include <cuda_runtime_api.h>
#include <cupti_runtime_cbid.h>

#include <atomic>
#include <cstring>
#include <unordered_map>
#include <vector>

#include "tests/standin/machine.h"

using namespace standin;

namespace {

constexpr std::uint32_t kDefaultStream = 7;
// A handle is an address, and CUPTI numbers streams apart from that.
constexpr std::uintptr_t kFirstHandle = 0x5600'0000'0000, kHandleSize = 64;
std::atomic<std::uint32_t> lastId = 12;
std::atomic<bool> eventsAreHeld = false;
Graph* capturing = nullptr;
cudaStream_t capturingStream = nullptr;

struct Configuration {
    dim3 grid, block;
    std::size_t sharedMemory;
    cudaStream_t stream;
};
thread_local Configuration pushed;

std::unordered_map<const void*, const char*>& kernelNames() {
    static auto& names = *new std::unordered_map<const void*, const char*>;
    return names;
}

template <class Handle>
cudaError_t create(Handle* handle) {
    *handle = reinterpret_cast<Handle>(kFirstHandle + kHandleSize * ++lastId);
    return cudaSuccess;
}

std::uint32_t numberOf(cudaStream_t stream) {
    return stream == nullptr ? kDefaultStream
                             : static_cast<std::uint32_t>(
                                   (reinterpret_cast<std::uintptr_t>(stream) - kFirstHandle) / kHandleSize);
}

cudaError_t submit(std::uint32_t callbackId, const Work& work, cudaStream_t stream) {
    const TracedCall call(callbackId);
    if (capturing != nullptr && stream == capturingStream) {
        traceGraphNode(nodeId(capturing->id, capturing->nodes.size()));
        capturing->nodes.push_back(work);
    } else {
        call.run(work, numberOf(stream));
    }
    return cudaSuccess;
}

std::array<int, 3> sizesOf(dim3 sizes) {
    return {static_cast<int>(sizes.x), static_cast<int>(sizes.y), static_cast<int>(sizes.z)};
}

} // namespace

bool standin::isCapturingGraph() {
    return capturing != nullptr;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): NVIDIA's names.
extern "C" {

/// While on, no event is ever ready, as if the GPU were far behind.
void standin_hold_events(int on) {
    eventsAreHeld = on != 0;
}

void** __cudaRegisterFatBinary(void*) {
    static void* handle = nullptr;
    return &handle;
}

void __cudaRegisterFunction(void**, const void* function, char*, const char* name) {
    kernelNames()[function] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t sharedMemory, cudaStream_t stream) {
    pushed = {grid, block, sharedMemory, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* sharedMemory,
                                       cudaStream_t* stream) {
    std::tie(*grid, *block, *sharedMemory, *stream) =
        std::tie(pushed.grid, pushed.block, pushed.sharedMemory, pushed.stream);
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
    *kernel = function;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**, std::size_t,
                               cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, nullptr, 0, stream);
}

} // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void**, std::size_t,
                             cudaStream_t stream) {
    const auto known = kernelNames().find(function);
    const char* name = known != kernelNames().end() ? known->second : "unregistered_kernel";
    return submit(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                  {Work::Kernel, name, sizesOf(grid), sizesOf(block)}, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void**) {
    return cudaLaunchKernel(function, config->gridDim, config->blockDim, nullptr, 0, config->stream);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    if (kind == cudaMemcpyDeviceToHost) std::memmove(target, source, bytes);
    const char* direction = kind == cudaMemcpyHostToDevice   ? "HtoD"
                            : kind == cudaMemcpyDeviceToHost ? "DtoH"
                                                             : "DtoD";
    return submit(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020,
                  {.kind = Work::Copy,
                   .name = direction,
                   .bytes = bytes,
                   .isPageable = !isPinned(kind == cudaMemcpyDeviceToHost ? target : source)},
                  stream);
}

cudaError_t cudaMemsetAsync(void*, int, std::size_t bytes, cudaStream_t stream) {
    return submit(CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020, {.kind = Work::Memset, .bytes = bytes},
                  stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
    *attributes = {.maxThreadsPerBlock = 1024, .numRegs = 32, .ptxVersion = 80, .binaryVersion = 80};
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int, std::size_t,
                                                                   unsigned) {
    *blocks = 4;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    *least = 0;
    *greatest = -1;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
    return create(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
    return create(event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
    *milliseconds = 0.25F;
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t) {
    return eventsAreHeld ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000);
    capturing = new Graph{++lastId};
    capturingStream = stream;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    *status = capturing != nullptr && stream == capturingStream ? cudaStreamCaptureStatusActive
                                                                : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t**,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData**,
#endif
                                     std::size_t*) {
    if (id != nullptr) *id = reinterpret_cast<std::uintptr_t>(capturing);
    if (graph != nullptr) *graph = reinterpret_cast<cudaGraph_t>(capturing);
    return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000);
    *graph = reinterpret_cast<cudaGraph_t>(capturing);
    capturing = nullptr;
    return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, std::size_t* count) {
    *count = reinterpret_cast<Graph*>(graph)->nodes.size();
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaGraphInstantiateWithFlags_v11040);
    const Graph& original = *reinterpret_cast<Graph*>(graph);
    auto* copy = new Graph{++lastId, original.nodes};
    for (std::uint32_t index = 0; index < copy->nodes.size(); ++index)
        traceGraphNode(nodeId(copy->id, index), nodeId(original.id, index));
    *executable = reinterpret_cast<cudaGraphExec_t>(copy);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    const std::pair parameters(executable, stream);
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, &parameters);
    Graph& graph = *reinterpret_cast<Graph*>(executable);
    if (graph.firstCorrelation == 0) graph.firstCorrelation = call.correlation();
    for (std::uint32_t index = 0; index < graph.nodes.size(); ++index)
        call.run(graph.nodes[index], numberOf(stream), {graph.id, index, graph.firstCorrelation});
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020);
    call.wait(std::nullopt);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const TracedCall call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020);
    call.wait(numberOf(stream));
    return cudaSuccess;
}
