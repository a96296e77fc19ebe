#pragma once

#include <atomic>
#include <cassert>
#include <memory>
#include <vector>

#include "core/base/id.h"
#include "core/base/pages.h"

namespace vramscope {

/// An append-only sequence whose copies are cheap snapshots.
///
/// Copies share their blocks, and blocks never move. One writer may go on appending to the original while
/// other threads read copies, because it only touches slots beyond every copy's size. Never append to a copy.
template <class T>
class Column {
public:
    class Iterator {
    public:
        Iterator(const Column& column, std::size_t index) : column_(&column), index_(index) {}
        const T& operator*() const { return (*column_)[index_]; }
        void operator++() { ++index_; }
        bool operator==(const Iterator&) const = default;

    private:
        const Column* column_;
        std::size_t index_;
    };

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    const T& operator[](std::size_t index) const {
        assert(index < size_);
        return (*blocks_)[index / kBlockRows][index % kBlockRows];
    }
    const T& operator[](Id<T> id) const { return (*this)[id.index()]; }
    const T& back() const { return (*this)[size_ - 1]; }
    Iterator begin() const { return {*this, 0}; }
    Iterator end() const { return {*this, size_}; }

    Id<T> append(T row) {
        const std::size_t block = size_ / kBlockRows;
        if (size_ % kBlockRows == 0) addBlock(block);
        (*blocks_)[block][size_ % kBlockRows] = std::move(row);
        return Id<T>(size_++);
    }

    /// The first index from `first` on whose row is not `isBefore`, for rows that are sorted that way.
    /// The cost grows with the distance from `first`, which suits a sweep from left to right.
    template <class Predicate>
    std::size_t partitionPoint(const Predicate& isBefore, std::size_t first = 0) const {
        std::size_t last = first;
        for (std::size_t stride = 1; last < size_ && isBefore((*this)[last]); stride *= 2) {
            first = last + 1;
            last += stride;
        }
        for (last = std::min(last, size_); first < last;) {
            const std::size_t middle = first + (last - first) / 2;
            if (isBefore((*this)[middle])) {
                first = middle + 1;
            } else {
                last = middle;
            }
        }
        return first;
    }

private:
    static constexpr std::size_t kBlockRows = 2048;
    static constexpr std::size_t kSlabBytes = 2 * kHugePage;
    static constexpr std::size_t kSlabBlocks = kSlabBytes / (kBlockRows * sizeof(T));
    using Blocks = std::vector<std::shared_ptr<T[]>>; // NOLINT(modernize-avoid-c-arrays)

    void addBlock(std::size_t block) {
        if (!blocks_ || block == blocks_->size()) {
            auto larger = std::make_shared<Blocks>(block * 2 + 1);
            if (blocks_) std::copy(blocks_->begin(), blocks_->end(), larger->begin());
            blocks_ = std::move(larger);
        }
        if constexpr (std::is_trivially_copyable_v<T>) {
            if (block >= kSlabBlocks) return addSlabBlock(block);
        }
        (*blocks_)[block] = std::make_shared<T[]>(kBlockRows); // NOLINT(modernize-avoid-c-arrays)
    }

    /// A long column takes its blocks from slabs, which are large enough for huge pages.
    void addSlabBlock(std::size_t block) {
        Blocks& blocks = *blocks_;
        if (block % kSlabBlocks != 0) {
            blocks[block] = {blocks[block - 1], blocks[block - 1].get() + kBlockRows};
            return;
        }
        const auto slab = std::make_shared<Pages>(kSlabBytes);
        blocks[block] = {slab, static_cast<T*>(slab->data())};
    }

    std::shared_ptr<Blocks> blocks_;
    std::size_t size_ = 0;
};

/// A value that the writer fills in after its row was published, such as the end of a running operator.
template <class T>
class LateValue {
public:
    LateValue() = default;
    explicit LateValue(T value) : value_(value) {}
    LateValue(const LateValue& other) : value_(other.get()) {}
    LateValue& operator=(const LateValue& other) {
        if (this != &other) set(other.get());
        return *this;
    }

    T get() const { return value_.load(std::memory_order_relaxed); }
    void set(T value) const { value_.store(value, std::memory_order_relaxed); }

private:
    mutable std::atomic<T> value_{};
};

} // namespace vramscope
