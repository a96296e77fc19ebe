// Memory straight from the system, in huge pages where it offers them. Faulting in small pages takes as long
// as parsing what fills them.
#pragma once

#include <cassert>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace vramscope {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Zeroed bytes. Those never touched cost nothing.
class Pages {
public:
    Pages() = default;
    explicit Pages(std::size_t bytes) { grow(bytes); }
    Pages(Pages&& other) noexcept { *this = std::move(other); }
    Pages& operator=(Pages&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Pages();

    void* data() const { return data_; }
    std::size_t size() const { return size_; }
    /// Keeps the content without copying it, but may move it. Throws std::bad_alloc.
    void grow(std::size_t bytes, bool mayBeHuge = true);
    /// For an array that has room for `had` bytes and needs `needed`. Gives its new room, which is at most a
    /// huge page more than that, so that each is prepared just before its use.
    std::size_t makeRoom(std::size_t had, std::size_t needed);
    /// Faults in the huge page at that offset, or its small pages all at once. It changes no content.
    void prepare(std::size_t offset) const;
    /// Gives the whole huge pages among the first `bytes` back to the system. They read as zeros afterwards.
    void discard(std::size_t bytes);

private:
    void* data_ = nullptr;
    std::size_t size_ = 0;
};

/// Gives the memory under a large heap block back to the system, just before the block is freed. The heap
/// would keep it for the thread that asked for it.
void discardPagesOf(std::span<std::byte> block);

/// Pages whose content is arbitrary. When they are given up, a few are kept for the next request of the same
/// size, which saves mapping them and faulting them in again.
class RecycledPages {
public:
    explicit RecycledPages(std::size_t bytes);
    RecycledPages(const RecycledPages&) = delete;
    RecycledPages& operator=(const RecycledPages&) = delete;
    ~RecycledPages();

    void* data() const { return pages_.data(); }

private:
    Pages pages_;
};

/// A vector of plain rows that never needs room for two copies of itself.
template <class T>
class BigArray {
public:
    BigArray() = default;
    /// Rows whose bytes are all zero.
    explicit BigArray(std::size_t size) : size_(size) { reserve(size); }
    /// An empty one in the memory of another, which saves faulting fresh pages in.
    template <class Other>
    static BigArray inPlaceOf(BigArray<Other> other) {
        BigArray array;
        array.pages_ = std::move(other.pages_);
        array.room_ = other.room_ * sizeof(Other) / sizeof(T);
        return array;
    }
    BigArray(BigArray&& other) noexcept { *this = std::move(other); }
    BigArray& operator=(BigArray&& other) noexcept {
        std::swap(pages_, other.pages_);
        std::swap(size_, other.size_);
        std::swap(room_, other.room_);
        return *this;
    }

    std::size_t size() const { return size_; }
    T& operator[](std::size_t index) {
        assert(index < size_);
        return begin()[index];
    }
    const T& operator[](std::size_t index) const { return const_cast<BigArray&>(*this)[index]; }

    T* begin() { return static_cast<T*>(pages_.data()); }
    T* end() { return begin() + size_; }
    const T* begin() const { return static_cast<const T*>(pages_.data()); }
    const T* end() const { return begin() + size_; }

    /// Frees the memory of the rows before `index`, which must not be read again.
    void discardBefore(std::size_t index) { pages_.discard(index * sizeof(T)); }
    void clear() { size_ = 0; }
    void append(const T& row) { appendUnset() = row; }
    /// For the caller to fill, which is faster than building a wide row first and copying it.
    T& appendUnset() {
        static_assert(std::is_trivially_copyable_v<T>);
        if (size_ == room_) [[unlikely]]
            reserve(size_ + 1);
        return (*this)[size_++];
    }

private:
    template <class>
    friend class BigArray;

    [[gnu::noinline]] void reserve(std::size_t rows) {
        if (rows > room_) room_ = pages_.makeRoom(room_ * sizeof(T), rows * sizeof(T)) / sizeof(T);
    }

    Pages pages_;
    std::size_t size_ = 0, room_ = 0;
};

} // namespace vramscope
