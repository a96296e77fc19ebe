// A CUDA program without PyTorch. With an argument, it waits for a line before each round of its work.
#include <cuda_runtime_api.h>
#include <sys/prctl.h>

#include <iostream>
#include <thread>

// What nvcc's start-up code calls.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void __cudaRegisterFunction(void**, const void* function, char*, const char* name);

namespace {

const int kSaxpy = 0;
const int kReduce = 0;

void work() {
    void* large = nullptr;
    void* small = nullptr;
    cudaStream_t side = nullptr;
    cudaMalloc(&large, 64 << 20);
    cudaMalloc(&small, 1 << 20);
    cudaStreamCreateWithPriority(&side, 0, 0);
    const std::string input(4096, 'x');
    cudaMemcpyAsync(large, input.data(), input.size(), cudaMemcpyHostToDevice, nullptr);
    cudaMemsetAsync(small, 0, 512, nullptr);
    cudaLaunchKernel(&kSaxpy, dim3(4, 5, 6), dim3(32, 2, 1), nullptr, 0, nullptr);

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 3; ++i) cudaLaunchKernel(&kReduce, dim3(8), dim3(128), nullptr, 0, side);
    cudaStreamEndCapture(side, &graph);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaGraphLaunch(executable, side);
    std::thread(cudaFree, large).join(); // Its record comes in another buffer.
    cudaDeviceSynchronize();
}

} // namespace

int main(int argc, char**) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // For Yama.
    __cudaRegisterFunction(nullptr, &kSaxpy, nullptr, "_Z5saxpyifPfS_");
    __cudaRegisterFunction(nullptr, &kReduce, nullptr, "reduce");
    int devices = 0;
    cudaGetDeviceCount(&devices);
    if (argc == 1) work();
    for (std::string line; argc > 1 && std::cout << "{}" << std::endl && std::getline(std::cin, line);)
        work();
    return 0;
}
