#include "core/base/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

namespace vramscope {
namespace {

constexpr std::size_t kMostSpares = 32;
std::mutex sparesMutex;
auto& spares = *new std::vector<Pages>; // Never destroyed, since threads give pages back as they end.

std::atomic<int> slowFaults = 0; // In a row.

/// Huge pages are slower than small ones where the system has to compact memory to find them, or where a
/// virtual machine has to ask its host for them.
bool wantsHugePages() {
    return slowFaults < 3;
}

std::size_t inHugePages(std::size_t bytes) {
    return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

} // namespace

void discardPagesOf(std::span<std::byte> block) {
    constexpr std::size_t kLargestPage = 64 << 10, kFewestBytes = 8 * kLargestPage;
    void* start = block.data();
    std::size_t size = block.size();
    if (size >= kFewestBytes && std::align(kLargestPage, 0, start, size) != nullptr)
        madvise(start, size / kLargestPage * kLargestPage, MADV_DONTNEED);
}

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

std::size_t Pages::makeRoom(std::size_t had, std::size_t needed) {
    constexpr std::size_t kLeastRoom = 4096, kMostInSmallPages = kHugePage / 4;
    if (needed <= kMostInSmallPages) {
        grow(std::bit_ceil(std::max(kLeastRoom, needed)));
        return size_;
    }
    const std::size_t room = inHugePages(needed);
    if (size_ < kHugePage) {
        // Where there are small pages already, the system would put no huge one.
        Pages larger(std::bit_ceil(room));
        for (std::size_t offset = 0; offset < room; offset += kHugePage) larger.prepare(offset);
        std::copy_n(static_cast<char*>(data_), had, static_cast<char*>(larger.data_));
        *this = std::move(larger);
        return room;
    }
    if (room > size_) grow(std::bit_ceil(room));
    for (std::size_t offset = inHugePages(had); offset < room; offset += kHugePage) prepare(offset);
    return room;
}

void Pages::prepare(std::size_t offset) const {
    constexpr int kPopulateWrite = 23; // Of Linux 5.14. Where it fails, pages come as they are touched.
    constexpr auto kLongestFault = std::chrono::microseconds(1000); // Ten times what zeroing takes.
    const bool isHuge = wantsHugePages();
    if (!isHuge) madvise(data_, size_, MADV_NOHUGEPAGE);
    const auto start = std::chrono::steady_clock::now();
    madvise(static_cast<char*>(data_) + offset / kHugePage * kHugePage, kHugePage, kPopulateWrite);
    if (isHuge) slowFaults = std::chrono::steady_clock::now() - start > kLongestFault ? slowFaults + 1 : 0;
}

void Pages::discard(std::size_t bytes) {
    if (bytes >= kHugePage) madvise(data_, bytes / kHugePage * kHugePage, MADV_DONTNEED);
}

void Pages::grow(std::size_t bytes, bool mayBeHuge) {
    void* data = data_ == nullptr
                     ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                     : mremap(data_, size_, bytes, MREMAP_MAYMOVE);
    if (data == MAP_FAILED) throw std::bad_alloc();
    if (mayBeHuge && bytes >= kHugePage && wantsHugePages()) madvise(data, bytes, MADV_HUGEPAGE);
    data_ = data;
    size_ = bytes;
}

} // namespace vramscope
