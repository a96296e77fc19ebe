#pragma once

#include <atomic>

namespace vramscope {

/// A value that the writer fills in after its row was published, such as the end of a running operator.
template <class T>
class LateValue {
public:
    LateValue() = default;
    explicit LateValue(T value) : value_(value) {}
    [[gnu::always_inline]] LateValue(const LateValue& other) : value_(other.get()) {}
    LateValue& operator=(const LateValue& other) {
        if (this != &other) set(other.get());
        return *this;
    }

    [[gnu::always_inline]] T get() const { return value_.load(std::memory_order_relaxed); }
    void set(T value) const { value_.store(value, std::memory_order_relaxed); }

private:
    mutable std::atomic<T> value_{};
};

} // namespace vramscope
