#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace vramscope::agent {

/// The bytes that several arrays may still take together.
struct Allowance {
    std::size_t bytes = 0;
    bool isSpent = false;

    bool take(std::size_t wanted) {
        isSpent = isSpent || wanted > bytes;
        if (!isSpent) bytes -= wanted;
        return !isSpent;
    }
};

/// A large array beside the job's heap. It grows without copying, goes back to the system whole, and is not
/// inherited by a forked child. Once the allowance or the memory is spent, it drops what it is given.
template <class T>
class MappedArray {
public:
    explicit MappedArray(Allowance& allowance) : allowance_(allowance) {}
    MappedArray(const MappedArray&) = delete;
    MappedArray& operator=(const MappedArray&) = delete;
    ~MappedArray() {
        if (items_ != nullptr) munmap(items_, mapped_);
    }

    void push(const T& item) {
        if (size_ < ready_ || grow()) items_[size_++] = item;
    }
    void append(std::span<const T> items) {
        if (size_ + items.size() > ready_ && (items.size_bytes() > kPiece || !grow())) return;
        std::memcpy(items_ + size_, items.data(), items.size_bytes());
        size_ += items.size();
    }
    T pop() { return items_[--size_]; }
    std::size_t size() const { return size_; }
    std::span<const T> items() const { return {items_, size_}; }

private:
    static constexpr std::size_t kPiece = std::size_t{256} << 10;

    [[gnu::noinline]] bool grow() {
        constexpr int kPopulateForWriting = 23; // MADV_POPULATE_WRITE, which is quicker than faults.
        if (!allowance_.take(kPiece)) return false;
        if (used_ == mapped_) {
            const std::size_t wanted = std::max(kPiece, 2 * mapped_);
            void* memory = items_ != nullptr ? mremap(items_, mapped_, wanted, MREMAP_MAYMOVE)
                                             : mmap(nullptr, wanted, PROT_READ | PROT_WRITE,
                                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            allowance_.isSpent = memory == MAP_FAILED;
            if (allowance_.isSpent) return false;
            madvise(memory, wanted, MADV_DONTFORK);
            items_ = static_cast<T*>(memory);
            mapped_ = wanted;
        }
        madvise(reinterpret_cast<char*>(items_) + used_, kPiece, kPopulateForWriting);
        used_ += kPiece;
        ready_ = used_ / sizeof(T);
        return true;
    }

    Allowance& allowance_;
    T* items_ = nullptr;
    std::size_t size_ = 0, ready_ = 0;  // In items.
    std::size_t used_ = 0, mapped_ = 0; // In bytes.
};

} // namespace vramscope::agent
