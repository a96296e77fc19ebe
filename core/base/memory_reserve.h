// Keeps a lack of memory from ending the program inside a destructor.
//
// The destructor of a JSON value allocates, and must not throw. So the first allocation that fails is served
// from a reserve, and the failure is thrown later, from a place that can throw. A second reserve serves the
// destructors that run as the stack unwinds.
#pragma once

#include <memory>

namespace vramscope {

/// Calling this again renews reserves that have been used.
void keepMemoryReserves();
/// Throws std::bad_alloc if the first reserve has been used and cannot be renewed.
void throwIfShortOfMemory();

/// For the values themselves, which no destructor makes.
template <class T>
struct ReserveAwareAllocator : std::allocator<T> {
    ReserveAwareAllocator() = default;
    template <class Other>
    ReserveAwareAllocator(const ReserveAwareAllocator<Other>&) noexcept {
    } // NOLINT(google-explicit-constructor)

    T* allocate(std::size_t count) {
        throwIfShortOfMemory();
        return std::allocator<T>::allocate(count);
    }
};

} // namespace vramscope
