#include "core/base/memory_reserve.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <new>

namespace vramscope {
namespace {

std::atomic<void*> firstReserve = nullptr, unwindingReserve = nullptr;
std::atomic<bool> isShort = false;

/// Its pages are never touched, so it costs only address space. Under a limit on that, it takes a small
/// share.
std::size_t reserveBytes() {
    constexpr rlim_t kMost = 64 << 20, kOneIn = 16;
    static const std::size_t bytes = [] {
        rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
        getrlimit(RLIMIT_AS, &limit);
        return std::min(limit.rlim_cur / kOneIn, rlim_t{kMost});
    }();
    return bytes;
}

bool renew(std::atomic<void*>& reserve) {
    if (reserve != nullptr) return true;
    void* pages = mmap(nullptr, reserveBytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    if (void* none = nullptr; !reserve.compare_exchange_strong(none, pages)) munmap(pages, reserveBytes());
    return true;
}

/// `new` tries again if this returns.
void onAllocationFailure() {
    isShort = true;
    void* spare = firstReserve.exchange(nullptr);
    if (spare == nullptr && std::uncaught_exceptions() > 0) spare = unwindingReserve.exchange(nullptr);
    if (spare == nullptr) throw std::bad_alloc();
    munmap(spare, reserveBytes());
}

} // namespace

void keepMemoryReserves() {
    std::set_new_handler(onAllocationFailure);
    isShort = !(renew(unwindingReserve) && renew(firstReserve));
}

void throwIfShortOfMemory() {
    if (!isShort.load(std::memory_order_relaxed)) return;
    keepMemoryReserves();
    if (isShort) throw std::bad_alloc();
}

} // namespace vramscope
