#include "core/base/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <vector>

#include "core/base/worker_pool.h"

namespace vramscope {
namespace {

constexpr std::size_t kMostSpares = 32;
std::mutex sparesMutex;
auto& spares = *new std::vector<Pages>; // Never destroyed, since threads give pages back as they end.

} // namespace

RecycledPages::RecycledPages(std::size_t bytes) {
    const std::lock_guard lock(sparesMutex);
    const auto spare = std::find_if(spares.begin(), spares.end(),
                                    [bytes](const Pages& each) { return each.size() == bytes; });
    if (spare == spares.end()) {
        pages_.grow(bytes);
        return;
    }
    pages_ = std::move(*spare);
    spares.erase(spare);
}

RecycledPages::~RecycledPages() {
    const std::lock_guard lock(sparesMutex);
    if (spares.size() == kMostSpares) spares.erase(spares.begin());
    spares.push_back(std::move(pages_));
}

Pages::~Pages() {
    if (data_ != nullptr) munmap(data_, size_);
}

void Pages::prepare(std::size_t offset) const {
    // MADV_POPULATE_WRITE, of Linux 5.14. It changes no content, and so does no harm if it comes too late.
    constexpr int kPopulate = 23;
    static auto* const pool = usableCores() > 1 ? new WorkerPool(1) : nullptr; // Never waited for.
    char* page = static_cast<char*>(data_) + offset / kHugePage * kHugePage;
    if (pool != nullptr) pool->run([page] { madvise(page, kHugePage, kPopulate); }, nullptr);
}

void Pages::discard(std::size_t bytes) {
    if (bytes >= kHugePage) madvise(data_, bytes / kHugePage * kHugePage, MADV_DONTNEED);
}

void Pages::grow(std::size_t bytes) {
    void* data = data_ == nullptr
                     ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                     : mremap(data_, size_, bytes, MREMAP_MAYMOVE);
    if (data == MAP_FAILED) throw std::bad_alloc();
    if (bytes >= kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
    data_ = data;
    size_ = bytes;
}

} // namespace vramscope
