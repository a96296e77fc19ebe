#include "tests/standin/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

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

std::atomic<bool> initialised = false;

} // namespace

std::int64_t usedBytes(int device) {
    return contextBytes(device) + counterOf(device);
}

bool reserve(int device, std::int64_t bytes) {
    if (usedBytes(device) + bytes > kCapacity) return false;
    counterOf(device) += bytes;
    counterOf(kDevices + device) = getpid();
    return true;
}

void release(int device, std::int64_t bytes) {
    counterOf(device) -= bytes;
}

int lastUserOf(int device) {
    return static_cast<int>(counterOf(kDevices + device));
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
