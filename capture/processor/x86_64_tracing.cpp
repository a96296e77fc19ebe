#ifdef __x86_64__

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "capture/processor/tracing.h"

namespace vramscope::processor {
namespace {

constexpr std::uint64_t kNoSystemCall = ~std::uint64_t{0};

} // namespace

bool getRegisters(pid_t thread, Registers& registers) {
    return ptrace(PTRACE_GETREGS, thread, 0, &registers) == 0;
}

bool setRegisters(pid_t thread, const Registers& registers) {
    return ptrace(PTRACE_SETREGS, thread, 0, &registers) == 0;
}

std::uint64_t programCounter(const Registers& registers) {
    return registers.rip;
}

std::uint64_t stackPointer(const Registers& registers) {
    return registers.rsp;
}

std::uint64_t linkRegister(const Registers&) {
    return 0;
}

std::uint64_t returnedValue(const Registers& registers) {
    return registers.rax;
}

std::uint64_t threadPointer(pid_t, const Registers& registers) {
    return registers.fs_base;
}

bool getVectorState(pid_t thread, VectorState& state) {
    std::vector<char> bytes(64 << 10);
    iovec vectors{bytes.data(), bytes.size()};
    if (ptrace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &vectors) != 0) return false;
    bytes.resize(vectors.iov_len);
    state = {NT_X86_XSTATE, std::move(bytes)};
    return true;
}

bool canCall(pid_t) {
    return true;
}

bool prepareCall(pid_t thread, Registers& registers, std::uint64_t function,
                 std::span<const std::uint64_t> arguments, std::uint64_t stackTop) {
    constexpr std::uint64_t kRedZone = 128;
    constexpr std::uint64_t kDirectionFlag = 0x400;
    const std::array slots{&registers.rdi, &registers.rsi, &registers.rdx,
                           &registers.rcx, &registers.r8,  &registers.r9};
    for (std::size_t i = 0; i < arguments.size(); ++i) *slots.at(i) = arguments[i];
    registers.rip = function;
    registers.rsp = ((stackTop != 0 ? stackTop : registers.rsp - kRedZone) & ~std::uint64_t{15}) - 8;
    registers.rax = 0;
    // Otherwise the kernel would restart an interrupted call at our address.
    registers.orig_rax = kNoSystemCall;
    registers.eflags &= ~kDirectionFlag;
    return ptrace(PTRACE_POKEDATA, thread, registers.rsp, nullptr) == 0;
}

std::optional<std::uint64_t> calleeBefore(std::uint64_t returnAddress, const Memory& memory) {
    constexpr std::uint8_t kCall = 0xe8;
    constexpr std::uint16_t kCallThroughSlot = 0x15ff, kJumpThroughSlot = 0x25ff;
    constexpr std::uint64_t kLongestPrefix = 5; // endbr64 and bnd.
    const auto operandBefore = [&memory](std::uint64_t end) {
        return end + static_cast<std::uint64_t>(memory.read<std::int32_t>(end - 4).value_or(0));
    };
    const std::uint64_t operand = operandBefore(returnAddress);
    if (memory.read<std::uint16_t>(returnAddress - 6) == kCallThroughSlot)
        return memory.read<std::uint64_t>(operand);
    if (memory.read<std::uint8_t>(returnAddress - 5) != kCall) return std::nullopt;
    for (std::uint64_t jump = operand; jump <= operand + kLongestPrefix; ++jump) {
        if (memory.read<std::uint16_t>(jump) == kJumpThroughSlot)
            return memory.read<std::uint64_t>(operandBefore(jump + 6));
    }
    return std::nullopt;
}

std::optional<EndedCall> findSystemCall(const Stop& stop) {
    // orig_rax alone does not tell. It outlives the call in a signal's handler, and everywhere under gVisor,
    // which also overwrites the instruction of a call that it has seen with one that faults.
    constexpr std::uint16_t kSyscall = 0x050f;
    constexpr std::uint8_t kGvisorFault = 0x06;
    const Registers& r = stop.registers;
    const auto before = stop.memory.read<std::uint16_t>(r.rip - kSyscallInstructionBytes).value_or(0);
    const bool followsCall = before == kSyscall || ((before & 0xff) == kGvisorFault && stop.isUnderGvisor);
    const auto number = static_cast<std::int64_t>(r.orig_rax);
    if (number < 0 || !followsCall) return std::nullopt;
    return EndedCall{{number, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rip},
                     static_cast<std::int64_t>(r.rax)};
}

void prepareSystemCall(Registers& registers, const SystemCall& call) {
    Registers& r = registers;
    const std::array slots{&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
    for (std::size_t i = 0; i < slots.size(); ++i) *slots[i] = call.arguments[i];
    r.orig_rax = static_cast<std::uint64_t>(call.number);
    r.rax = static_cast<std::uint64_t>(kRestartUnlessHandlerRuns);
    r.rip = call.returnAddress;
}

void restartByHand(Registers& registers) {
    switch (static_cast<std::int64_t>(registers.rax)) {
    case kRestartUnlessHandlerForbids:
    case kRestartAlways:
    case kRestartUnlessHandlerRuns:
        registers.rax = registers.orig_rax;
        break;
    case kRestartWithTimeLeft:
        registers.rax = SYS_restart_syscall;
        break;
    default:
        return;
    }
    registers.rip -= kSyscallInstructionBytes;
    registers.orig_rax = kNoSystemCall;
}

bool mayBeRewound(const Registers&, const Memory&) {
    return false;
}

bool postponeEnteredCall(pid_t, Registers&) {
    return true;
}

} // namespace vramscope::processor

#endif
