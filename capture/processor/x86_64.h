// Include processor.h. aarch64.h defines the same names.
#pragma once

#include <elf.h>
#include <sys/syscall.h>
#include <x86intrin.h>

#include <cstdint>
#include <string_view>

namespace vramscope::processor {

inline constexpr int kElfMachine = EM_X86_64;
inline constexpr std::uint64_t kLargestPage = 4096;

/// Whether a relocation of this type fills a GOT slot with the address of a symbol.
constexpr bool fillsSlot(std::uint64_t type) {
    return type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT;
}

/// The address that a saved return address stands for.
inline std::uint64_t withoutSignature(std::uint64_t returnAddress) {
    return returnAddress;
}

/// GCC's own would fetch it only for reading, unless it may assume a newer processor.
inline void prefetchToWrite(const void* address) {
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
}

inline std::uint64_t ticks() {
    return __rdtsc();
}
/// Whether ticks() can stand in for the kernel's clock source of this name.
inline bool ticksFollow(std::string_view clockSource) {
    return clockSource == "tsc";
}

/// Where glibc keeps the kernel's id in a thread's descriptor.
inline constexpr int kIdInPthread = 720;
/// The stretch beside the thread pointer that holds that id in every version of glibc.
inline constexpr std::int64_t kDescriptorFrom = 0, kDescriptorTo = 1024;

// These system calls are newer than the oldest headers that we build with.
inline constexpr std::int64_t kIoPgetevents = 333, kIoUringEnter = 426, kClone3 = 435, kEpollPwait2 = 441;

/// For an old system call that newer processors lack, the one that took its place.
constexpr std::int64_t modernCall(std::int64_t number) {
    switch (number) {
    case SYS_epoll_wait:
        return SYS_epoll_pwait;
    case SYS_poll:
        return SYS_ppoll;
    case SYS_select:
        return SYS_pselect6;
    case SYS_pause:
        return SYS_rt_sigsuspend;
    case SYS_fork:
    case SYS_vfork:
        return SYS_clone;
    default:
        return number;
    }
}

inline constexpr std::uint64_t kSyscallInstructionBytes = 2;
/// Whether completionCode() gives the job back every register that a system call keeps.
inline constexpr bool kCompletionKeepsRegisters = true;
/// Whether a thread's system call must be looked up before the thread is stopped.
inline constexpr bool kStopHidesCall = false;
inline constexpr bool kKnowsGvisor = true;

} // namespace vramscope::processor
