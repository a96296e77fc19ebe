// Memory in pieces of one size, so that what one stage of an import gives up serves the next, and so that
// another core can fault it in beforehand.
#pragma once

#include <vector>

#include "core/base/pages.h"
#include "core/base/worker_pool.h"

namespace vramscope {

/// Its content is arbitrary.
class Slab {
public:
    static constexpr std::size_t kBytes = 2 * kHugePage;
    /// Of one that may be used only partly, pages are faulted in as they are touched.
    enum class Use { Whole, Partly };

    explicit Slab(Use use = Use::Whole);
    Slab(const Slab&) = delete;
    Slab& operator=(const Slab&) = delete;
    ~Slab();

    void* data() const { return pages_.data(); }

private:
    Pages pages_;
};

/// While any stock exists, slabs that are given up are kept for the next that are made.
class SlabStock {
public:
    SlabStock();
    SlabStock(const SlabStock&) = delete;
    SlabStock& operator=(const SlabStock&) = delete;
    ~SlabStock();

    /// Has another thread add that many.
    void order(std::size_t slabs);
    /// For a loop that appends `rows` rows to a column, at each `row` of them.
    template <class Row>
    void supplyAt(std::size_t row, std::size_t rows) {
        // A thread that is started for less would be done before the system gave it a core of its own.
        constexpr std::size_t kAtOnce = 4;
        constexpr std::size_t kRowsInSlab = Slab::kBytes / sizeof(Row);
        if (row % (kAtOnce * kRowsInSlab) == 0) order(std::min(kAtOnce, (rows - row) / kRowsInSlab));
    }

private:
    WorkerPool supplier_{1};
};

/// A vector of plain rows that grows slab by slab, and can give up its start.
template <class T>
class SlabArray {
public:
    static constexpr std::size_t kRowsInSlab = Slab::kBytes / sizeof(T);

    std::size_t size() const { return size_; }
    T& operator[](std::size_t index) {
        assert(index < size_);
        return starts_[index / kRowsInSlab][index % kRowsInSlab];
    }
    const T& operator[](std::size_t index) const { return const_cast<SlabArray&>(*this)[index]; }

    void append(const T& row) { appendUnset() = row; }
    /// For the caller to fill, which is faster than building a wide row first and copying it.
    T& appendUnset() {
        static_assert(std::is_trivially_copyable_v<T>);
        if (size_ % kRowsInSlab == 0) [[unlikely]]
            grow();
        return (*this)[size_++];
    }

    /// Frees the memory of the rows before `index`, which must not be read again.
    void discardBefore(std::size_t index) {
        for (; discarded_ < index / kRowsInSlab; ++discarded_) slabs_[discarded_].reset();
    }

private:
    [[gnu::noinline]] void grow() {
        // Most arrays stay short.
        slabs_.push_back(std::make_unique<Slab>(slabs_.empty() ? Slab::Use::Partly : Slab::Use::Whole));
        starts_.push_back(static_cast<T*>(slabs_.back()->data()));
    }

    std::vector<std::unique_ptr<Slab>> slabs_;
    std::vector<T*> starts_;
    std::size_t size_ = 0, discarded_ = 0;
};

} // namespace vramscope
