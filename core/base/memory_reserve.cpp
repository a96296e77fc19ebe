#include "core/base/memory_reserve.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <new>

namespace vramscope {
namespace {

std::atomic<void*> reserve = nullptr;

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

/// `new` tries again if this returns.
void onAllocationFailure() {
    void* spare = std::uncaught_exceptions() > 0 ? reserve.exchange(nullptr) : nullptr;
    if (spare == nullptr) throw std::bad_alloc();
    munmap(spare, reserveBytes());
}

} // namespace

void keepReserveForUnwinding() {
    if (reserve != nullptr) return;
    std::set_new_handler(onAllocationFailure);
    void* pages = mmap(nullptr, reserveBytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (void* none = nullptr; pages != MAP_FAILED && !reserve.compare_exchange_strong(none, pages))
        munmap(pages, reserveBytes());
}

} // namespace vramscope
