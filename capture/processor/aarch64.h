// Include processor.h. x86_64.h says what each name means.
#pragma once

#include <elf.h>
#include <sys/syscall.h>

#include <cstdint>
#include <string_view>

namespace vramscope::processor {

inline constexpr int kElfMachine = EM_AARCH64;
inline constexpr std::uint64_t kLargestPage = 64 << 10;

constexpr bool fillsSlot(std::uint64_t type) {
    return type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT;
}

/// With pointer authentication, the high bits hold a signature. Removing it takes no key, so this also serves
/// for another process.
inline std::uint64_t withoutSignature(std::uint64_t returnAddress) {
    // The hint is xpaclri, which older processors pass over.
    asm("mov x30, %0\n hint #7\n mov %0, x30" : "+r"(returnAddress) : : "x30");
    return returnAddress;
}

inline void prefetchToWrite(const void* address) {
    __builtin_prefetch(address, 1);
}

inline std::uint64_t ticks() {
    std::uint64_t count = 0;
    asm volatile("isb\n mrs %0, cntvct_el0" : "=r"(count));
    return count;
}
/// Before Armv8.6 the counter may be too coarse, and the kernel may have to correct each reading.
inline bool ticksFollow(std::string_view clockSource) {
    if (clockSource != "arch_sys_counter") return false;
    std::uint64_t hertz = 0;
    asm volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz >= 1'000'000'000;
}

inline constexpr int kIdInPthread = 208;
inline constexpr std::int64_t kDescriptorFrom = -2560, kDescriptorTo = -1024;

inline constexpr std::int64_t kIoPgetevents = 292, kIoUringEnter = 426, kClone3 = 435, kEpollPwait2 = 441;

constexpr std::int64_t modernCall(std::int64_t number) {
    return number;
}

inline constexpr std::uint64_t kSyscallInstructionBytes = 4;
/// A system call keeps them all, and a jump to a far address needs one.
inline constexpr bool kCompletionKeepsRegisters = false;
inline constexpr bool kStopHidesCall = true;
inline constexpr bool kKnowsGvisor = false;

} // namespace vramscope::processor
