#include "tests/standin/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace standin {
namespace {

using Counter = std::atomic<std::int64_t>;

Counter& counterOf(int device) {
    static auto* const counters = [] {
        const char* path = std::getenv("STANDIN_STATE");
        const int fd = path != nullptr ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
        const bool isShared = fd >= 0 && ftruncate(fd, 4096) == 0;
        return static_cast<Counter*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                                          isShared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0));
    }();
    return counters[device];
}

/// Each process that reserves anything takes a row of counters: its id, and its bytes on each device.
constexpr int kRowCount = 2 * kDevices + 1, kLastLaunches = kRowCount + 1, kFirstRow = 8,
              kRowSize = 1 + kDevices, kMostRows = 160;

Counter& ownCounterOf(int device) {
    static const int row = kFirstRow + kRowSize * static_cast<int>(counterOf(kRowCount)++ % kMostRows);
    counterOf(row) = getpid();
    return counterOf(row + 1 + device);
}

std::atomic<bool> initialised = false;

/// The driver takes a process's memory back when it exits.
struct OwnMemory {
    std::array<Counter, kDevices> bytes{};
    const pid_t owner = getpid();
    ~OwnMemory() {
        for (int device = 0; device < kDevices && getpid() == owner; ++device) {
            if (bytes[device] != 0) release(device, bytes[device]);
        }
    }
} ownMemory;

std::mutex streamMutex;
auto& busyUntil = *new std::map<std::uint32_t, std::uint64_t>;
std::atomic<std::uint64_t> nextDuration = 0;

} // namespace

std::int64_t usedBytes(int device) {
    return contextBytes(device) + counterOf(device);
}

bool reserve(int device, std::int64_t bytes) {
    if (usedBytes(device) + bytes > kCapacity) return false;
    counterOf(device) += bytes;
    ownMemory.bytes[device] += bytes;
    ownCounterOf(device) += bytes;
    return true;
}

void release(int device, std::int64_t bytes) {
    counterOf(device) -= bytes;
    ownMemory.bytes[device] -= bytes;
    ownCounterOf(device) -= bytes;
}

std::vector<std::pair<int, std::int64_t>> usersOf(int device) {
    std::vector<std::pair<int, std::int64_t>> users;
    for (int row = kFirstRow; row < kFirstRow + kRowSize * kMostRows; row += kRowSize) {
        if (const std::int64_t bytes = counterOf(row + 1 + device); bytes > 0)
            users.emplace_back(counterOf(row), bytes + (users.empty() ? contextBytes(device) : 0));
    }
    return users;
}

void countUuidLookup() {
    ++counterOf(2 * kDevices);
}

std::uint64_t now() {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

Interval enqueue(std::uint32_t stream) {
    constexpr std::uint64_t kLatency = 8'000, kDuration = 20'000;
    const std::lock_guard lock(streamMutex);
    counterOf(kLastLaunches + currentDevice()) = static_cast<std::int64_t>(now());
    const std::uint64_t start = std::max(busyUntil[stream], now() + kLatency);
    return {start, busyUntil[stream] = start + std::max(kDuration, nextDuration.exchange(0))};
}

bool wasBusy(int device) {
    return now() - counterOf(kLastLaunches + device) < 166'000'000;
}

void synchronise(std::optional<std::uint32_t> stream) {
    std::uint64_t end = 0;
    std::unique_lock lock(streamMutex);
    for (const auto& [id, time] : busyUntil) end = std::max(end, stream.value_or(id) == id ? time : 0);
    lock.unlock();
    while (now() + 1'000'000 < end) usleep(500);
    while (now() < end) std::this_thread::yield();
}

// NOLINTNEXTLINE(readability-identifier-naming): for ctypes.
extern "C" void standin_slow_next_kernel(int milliseconds) {
    nextDuration = std::uint64_t{1'000'000} * milliseconds;
}

int& currentDevice() {
    thread_local int device = 0;
    return device;
}

bool isInitialised() {
    return initialised;
}

void initialise() {
    static const bool once = [] {
        const char* path = std::getenv("CUDA_INJECTION64_PATH");
        void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
        void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
        return entry == nullptr || reinterpret_cast<int (*)()>(entry)() != 0;
    }();
    initialised = once;
}

} // namespace standin
