#include "core/base/pages.h"

#include <sys/mman.h>

#include <new>

namespace vramscope {

Pages::~Pages() {
    if (data_ != nullptr) munmap(data_, size_);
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
