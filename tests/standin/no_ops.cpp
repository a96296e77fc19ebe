// Calls that PyTorch makes or links against, and that only need to succeed.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): NVIDIA's names.
#include <dlfcn.h>

#define SUCCEEDS(name)      \
    extern "C" int name() { \
        return 0;           \
    }

SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(cudaDeviceCanAccessPeer)
SUCCEEDS(cudaDeviceGetDefaultMemPool)
SUCCEEDS(cudaDeviceGetPCIBusId)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventRecordWithFlags)
SUCCEEDS(cudaEventSynchronize)
SUCCEEDS(cudaFuncSetAttribute)
SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaGraphDestroy)
SUCCEEDS(cudaGraphExecDestroy)
SUCCEEDS(cudaMemPoolSetAttribute)
SUCCEEDS(cudaPeekAtLastError)
SUCCEEDS(cudaStreamDestroy)
SUCCEEDS(cudaStreamGetPriority)
SUCCEEDS(cudaStreamQuery)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuFuncSetCacheConfig)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuLaunchCooperativeKernel)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuLaunchKernelEx)
SUCCEEDS(cuLinkAddData_v2)
SUCCEEDS(cuLinkComplete)
SUCCEEDS(cuLinkCreate_v2)
SUCCEEDS(cuMemAddressFree)
SUCCEEDS(cuMemSetAccess)
SUCCEEDS(cuMemExportToShareableHandle)
SUCCEEDS(cuMemImportFromShareableHandle)
SUCCEEDS(cuMemsetD32Async)
SUCCEEDS(cuStreamWriteValue32)
SUCCEEDS(cuMulticastAddDevice)
SUCCEEDS(cuMulticastBindMem)
SUCCEEDS(cuMulticastCreate)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuModuleLoad)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleLoadDataEx)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuOccupancyMaxActiveBlocksPerMultiprocessor)
SUCCEEDS(cuPointerGetAttribute)
SUCCEEDS(cuTensorMapEncodeTiled)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(nvmlInit)
SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlDeviceGetGpuFabricInfoV)
SUCCEEDS(nvmlDeviceGetHandleByPciBusId_v2)
SUCCEEDS(nvmlDeviceGetNvLinkRemoteDeviceType)
SUCCEEDS(nvmlDeviceGetNvLinkRemotePciInfo_v2)
SUCCEEDS(nvmlSystemGetCudaDriverVersion_v2)

extern "C" int nvmlDeviceGetComputeRunningProcesses(void*, unsigned* count, void*) {
    *count = 0;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names.
extern "C" int cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long, int* status) {
    *function = dlsym(RTLD_DEFAULT, name);
    if (*function == nullptr) *function = reinterpret_cast<void*>(+[] { return 0; });
    if (status != nullptr) *status = 0;
    return 0;
}

extern "C" int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                                unsigned long long flags, int* status) {
    return cudaGetDriverEntryPoint(name, function, flags, status);
}
// NOLINTEND(readability-identifier-naming)
