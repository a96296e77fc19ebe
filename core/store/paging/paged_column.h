// A column that may be too long for memory.
//
// Its head is an ordinary column. From a point that the writer chooses, rows go into pages, which the writer
// releases once they can be loaded again. A released page lives in a cache, and each thread also holds on to
// the last few that it read, so that most reads take no lock. Rows are given by value, since their page may
// go.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <span>

#include "core/store/paging/column.h"
#include "core/store/paging/shared_cache.h"

namespace vramscope {

inline constexpr std::size_t kPageRows = 4096;

/// Copies are cheap snapshots, as those of a Column are.
template <class T, std::size_t kRows = kPageRows>
class PagedColumn {
public:
    using Loader = std::function<void(std::size_t page, std::span<T> rows)>;
    using Row = T;
    using Iterator = RowIterator<PagedColumn>;

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    /// Throws what the loader does.
    [[gnu::always_inline]] T operator[](std::size_t index) const { return inPlace(index); }
    [[gnu::always_inline]] T operator[](Id<T> id) const { return inPlace(id.index()); }
    T back() const { return inPlace(size_ - 1); }
    Iterator begin() const { return {*this, 0}; }
    Iterator end() const { return {*this, size_}; }
    bool isPaged() const { return tail_ != nullptr; }

    /// Valid only until this thread reads another row. For setting a late value in a page not yet released.
    [[gnu::always_inline]] const T& inPlace(std::size_t index) const {
        assert(index < size_);
        if (index < head_.size()) [[likely]]
            return head_[index];
        const std::uint64_t key = tail_->serial + index / kRows;
        const Recent& recent = recentPages[key % kRecentPages];
        const T* rows = recent.key == key ? recent.rows : fetch(key, index / kRows);
        return rows[index % kRows];
    }

    Id<T> append(const T& row) {
        if (!tail_) {
            head_.append(row);
            return Id<T>(size_++);
        }
        if (size_ % kRows == 0) openPage();
        openPage_[size_ % kRows] = row;
        return Id<T>(size_++);
    }

    /// Later rows go into pages. The size must be a whole number of pages.
    void startPaging() {
        assert(size_ % kRows == 0 && !tail_);
        static std::atomic<std::uint64_t> columns = 0;
        tail_ = std::make_shared<Tail>(++columns * ((std::uint64_t{1} << 32) + 3));
    }

    /// Lets the pages that `canLoad` accepts leave memory. The last page must be full. `load` replaces the
    /// earlier loader, so it must also serve the pages released before.
    void release(const std::function<bool(std::size_t page)>& canLoad, Loader load) {
        const std::lock_guard lock(tail_->mutex);
        // Where many pages cannot go, as after damage, they are asked about less often.
        if (size_ / kRows % (1 + tail_->held.size() / 64) != 0) return;
        tail_->load = std::make_shared<const Loader>(std::move(load));
        std::erase_if(tail_->held, [&](const auto& entry) {
            if (!canLoad(entry.first)) return false;
            tail_->cache.put(entry.first, entry.second, kRows * sizeof(T));
            return true;
        });
    }

private:
    /// A page's memory comes straight from the system. The heap would keep a freed page for the thread that
    /// loaded it.
    struct Page {
        Page() { std::uninitialized_default_construct_n(data(), kRows); }
        T* data() const { return static_cast<T*>(memory.data()); }

        RecycledPages memory{kRows * sizeof(T)};
    };

    struct Tail {
        explicit Tail(std::uint64_t serial) : serial(serial) {}

        const std::uint64_t serial; // Added to a page's number, it tells the page from all others.
        std::mutex mutex;
        std::map<std::size_t, std::shared_ptr<const Page>> held;
        std::shared_ptr<const Loader> load;
        SharedCache cache{SharedCache::Kind::Pages};
    };
    struct Recent {
        std::uint64_t key;
        const T* rows;
    };

    static constexpr std::size_t kRecentPages = 8;
    [[gnu::tls_model("initial-exec")]] static inline thread_local std::array<Recent, kRecentPages>
        recentPages{};

    [[gnu::noinline]] void openPage() {
        auto page = std::make_shared<Page>();
        openPage_ = page->data();
        const std::lock_guard lock(tail_->mutex);
        tail_->held[size_ / kRows] = std::move(page);
    }

    [[gnu::noinline]] const T* fetch(std::uint64_t key, std::size_t number) const {
        thread_local std::array<std::shared_ptr<const Page>, kRecentPages> owners;
        std::shared_ptr<const Page> page = find(number);
        recentPages[key % kRecentPages] = {key, page->data()};
        return (owners[key % kRecentPages] = std::move(page))->data();
    }

    std::shared_ptr<const Page> find(std::size_t number) const {
        std::shared_ptr<const Loader> load;
        {
            const std::lock_guard lock(tail_->mutex);
            if (const auto held = tail_->held.find(number); held != tail_->held.end()) return held->second;
            load = tail_->load;
        }
        if (const auto cached = tail_->cache.find(number))
            return std::static_pointer_cast<const Page>(cached);
        auto page = std::make_shared<Page>();
        (*load)(number, {page->data(), kRows});
        tail_->cache.put(number, page, kRows * sizeof(T));
        return page;
    }

    Column<T> head_;
    std::shared_ptr<Tail> tail_;
    T* openPage_ = nullptr;
    std::size_t size_ = 0;
};

} // namespace vramscope
