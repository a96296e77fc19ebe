#include "core/base/slabs.h"

#include <list>

namespace vramscope {
namespace {

struct Shelf {
    std::mutex mutex;
    std::size_t stocks = 0;
    std::list<Pages> slabs;
};
auto& shelf = *new Shelf; // Never destroyed, since threads give slabs back as they end.

Pages freshSlab(bool isForStock) {
    Pages pages(Slab::kBytes);
    for (std::size_t offset = 0; offset < Slab::kBytes; offset += kHugePage) {
        pages.prepare(offset);
        // A stock's thread may share its core with one that somebody is waiting for.
        if (isForStock) std::this_thread::yield();
    }
    return pages;
}

void shelve(Pages pages) noexcept {
    const std::lock_guard lock(shelf.mutex);
    try {
        if (shelf.stocks > 0) shelf.slabs.push_back(std::move(pages));
    } catch (const std::bad_alloc&) { // Then the system is better off with them.
    }
}

} // namespace

Slab::Slab(Use use) {
    if (use == Use::Partly) {
        pages_.grow(kBytes, false);
        return;
    }
    std::unique_lock lock(shelf.mutex);
    if (shelf.slabs.empty()) {
        lock.unlock();
        pages_ = freshSlab(false);
        return;
    }
    pages_ = std::move(shelf.slabs.back());
    shelf.slabs.pop_back();
}

Slab::~Slab() {
    shelve(std::move(pages_));
}

SlabStock::SlabStock() {
    const std::lock_guard lock(shelf.mutex);
    ++shelf.stocks;
}

SlabStock::~SlabStock() {
    supplier_.finish();
    std::list<Pages> unused;
    const std::lock_guard lock(shelf.mutex);
    --shelf.stocks;
    unused.swap(shelf.slabs); // Also while other stocks remain, or a folder's files would pile theirs up.
}

void SlabStock::order(std::size_t slabs) {
    for (; slabs > 0; --slabs) supplier_.run([] { shelve(freshSlab(true)); });
}

} // namespace vramscope
