// Reads this process's memory through the kernel, so that a stale or wrong pointer cannot crash the job.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <optional>

namespace vramscope::agent {

inline bool readSafely(void* target, std::size_t size, std::uintptr_t address) {
    const iovec local{target, size}, remote{reinterpret_cast<void*>(address), size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

template <class T>
std::optional<T> readSafely(std::uintptr_t address) {
    T value{};
    return readSafely(&value, sizeof value, address) ? std::optional(value) : std::nullopt;
}

} // namespace vramscope::agent
