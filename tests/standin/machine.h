// A pretend machine with two GPUs, on which PyTorch's real CUDA allocator and launch code can run.
// Memory is address space only and kernels do nothing, so tensor values and GPU times mean nothing.
//
// One library plays the CUDA runtime (preloaded), the driver, NVML and CUPTI's control calls. CUPTI's records
// are NVIDIA's own structs, and the real libcupti steps through them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace standin {

inline constexpr int kDevices = 2;
inline constexpr std::int64_t kCapacity = std::int64_t{2} << 30;

/// What a device's context is said to take. It differs by device, so that mixing them up shows.
constexpr std::int64_t contextBytes(int device) {
    return (std::int64_t{100} << 20) * (device + 1);
}

constexpr std::array<std::uint8_t, 16> uuidOf(int device) {
    return {0xAB, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, static_cast<std::uint8_t>(device)};
}

/// Shared through the file $STANDIN_STATE, because NVML is asked from another process.
std::int64_t usedBytes(int device);
bool reserve(int device, std::int64_t bytes);
void release(int device, std::int64_t bytes);
/// By process id. The first has the context's bytes too.
std::vector<std::pair<int, std::int64_t>> usersOf(int device);
/// For the tests, which read it from the file.
void countUuidLookup();

int& currentDevice();
bool isInitialised();
/// As the real driver does, this calls $CUDA_INJECTION64_PATH.
void initialise();

struct Work {
    enum Kind { Kernel, Copy, Memset } kind;
    const char* name;
    std::array<int, 3> grid, block;
    std::uint64_t bytes;
    bool isPageable = false; // For a copy: its side on the host is not pinned.
};

struct Graph {
    std::uint32_t id;
    std::vector<Work> nodes;
    std::uint32_t firstCorrelation = 0;
};
bool isCapturingGraph();

/// A node's handle is its id.
constexpr std::uint64_t nodeId(std::uint32_t graph, std::uint32_t index) {
    return std::uint64_t{graph} << 32 | index;
}
/// Tells CUPTI's subscriber of a new node, and with `original` that it is a clone too.
void traceGraphNode(std::uint64_t node, std::uint64_t original = 0);
bool isPinned(const void* address);
/// Whether any process has launched work on the device within NVML's sampling period.
bool wasBusy(int device);

struct GraphNode {
    std::uint32_t graph, index, firstCorrelation;
};

/// CLOCK_MONOTONIC, by which the GPU runs.
std::uint64_t now();
struct Interval {
    std::uint64_t start, end;
};
/// When a piece of work that is launched now will run.
Interval enqueue(std::uint32_t stream);
/// Waits until the stream, or every stream, has done its work.
void synchronise(std::optional<std::uint32_t> stream = {});

/// One CUDA API call, as CUPTI sees it.
class TracedCall {
public:
    explicit TracedCall(std::uint32_t runtimeCallbackId, const void* parameters = nullptr);
    ~TracedCall();
    TracedCall(const TracedCall&) = delete;
    TracedCall& operator=(const TracedCall&) = delete;

    std::uint32_t correlation() const { return correlation_; }
    void run(const Work& work, std::uint32_t stream, GraphNode node = {}) const;
    /// Synchronises, and tells CUPTI.
    void wait(std::optional<std::uint32_t> stream) const;

private:
    void callBack(bool isExit) const;

    std::uint32_t id_, correlation_;
    const void* parameters_;
    std::uint64_t start_;
};

/// Tells CUPTI's subscriber of a driver call that has just succeeded.
void traceDriverCall(std::uint32_t driverCallbackId, const void* parameters);
void traceMemory(bool allocates, void* address, std::uint64_t bytes);

} // namespace standin
