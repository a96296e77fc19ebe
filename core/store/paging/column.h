#pragma once

#include <cassert>
#include <memory>
#include <vector>

#include "core/base/bisect.h"
#include "core/base/id.h"
#include "core/base/prefetch.h"
#include "core/base/slabs.h"

namespace vramscope {

template <class Rows>
class RowIterator {
public:
    RowIterator(const Rows& rows, std::size_t index) : rows_(&rows), index_(index) {}
    [[gnu::always_inline]] decltype(auto) operator*() const { return (*rows_)[index_]; }
    void operator++() { ++index_; }
    bool operator==(const RowIterator&) const = default;

private:
    const Rows* rows_;
    std::size_t index_;
};

/// An append-only sequence whose copies are cheap snapshots.
///
/// Copies share their blocks, and blocks never move. One writer may go on appending to the original while
/// other threads read copies, because it only touches slots beyond every copy's size. Never append to a copy.
template <class T, std::size_t kBlockRows = 2048>
class Column {
public:
    using Row = T;
    using Iterator = RowIterator<Column>;

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    const T& operator[](std::size_t index) const {
        assert(index < size_);
        return (*blocks_)[index / kBlockRows][index % kBlockRows];
    }
    const T& operator[](Id<T> id) const { return (*this)[id.index()]; }
    const T& inPlace(std::size_t index) const { return (*this)[index]; } // As in a PagedColumn.
    const T& back() const { return (*this)[size_ - 1]; }
    Iterator begin() const { return {*this, 0}; }
    Iterator end() const { return {*this, size_}; }

    Id<T> append(const T& row) {
        nextPlace() = row;
        return Id<T>(size_++);
    }
    Id<T> append(T&& row) {
        nextPlace() = std::move(row);
        return Id<T>(size_++);
    }

    /// The first index from `first` on whose row is not `isBefore`, for rows that are sorted that way.
    template <class Predicate>
    std::size_t partitionPoint(const Predicate& isBefore, std::size_t first = 0) const {
        return nextIndexWhereNot(first, size_, [&](std::size_t index) { return isBefore((*this)[index]); });
    }

private:
    static constexpr std::size_t kSlabBlocks = Slab::kBytes / (kBlockRows * sizeof(T));
    using Blocks = std::vector<std::shared_ptr<T[]>>; // NOLINT(modernize-avoid-c-arrays)

    [[gnu::always_inline]] T& nextPlace() {
        const std::size_t block = size_ / kBlockRows;
        if (size_ % kBlockRows == 0) addBlock(block);
        T* const place = &(*blocks_)[block][size_ % kBlockRows];
        // Stores that wait for memory would hold up all those behind them.
        if constexpr (constexpr std::size_t kAhead = 16; sizeof(T) >= kCacheLine / 2 && kBlockRows > kAhead) {
            if (size_ % kBlockRows < kBlockRows - kAhead) prefetchRow<true>(place + kAhead);
        }
        return *place;
    }

    [[gnu::noinline]] void addBlock(std::size_t block) {
        if (!blocks_ || block == blocks_->size()) {
            auto larger = std::make_shared<Blocks>(block * 2 + 1);
            if (blocks_) std::copy(blocks_->begin(), blocks_->end(), larger->begin());
            blocks_ = std::move(larger);
        }
        if constexpr (std::is_trivially_destructible_v<T>) {
            if (block >= kSlabBlocks) return addSlabBlock(block);
            // Left untouched, the pages of a short column take no memory.
            (*blocks_)[block] = {static_cast<T*>(::operator new(kBlockRows * sizeof(T))),
                                 [](T* rows) { ::operator delete(rows); }};
        } else {
            (*blocks_)[block] = std::make_shared<T[]>(kBlockRows); // NOLINT(modernize-avoid-c-arrays)
        }
    }

    /// A long column takes its blocks from slabs, which are large enough for huge pages.
    void addSlabBlock(std::size_t block) {
        Blocks& blocks = *blocks_;
        if (block % kSlabBlocks != 0) {
            blocks[block] = {blocks[block - 1], blocks[block - 1].get() + kBlockRows};
            return;
        }
        const auto slab = std::make_shared<Slab>();
        blocks[block] = {slab, static_cast<T*>(slab->data())};
    }

    std::shared_ptr<Blocks> blocks_;
    std::size_t size_ = 0;
};

} // namespace vramscope
