#ifdef __aarch64__

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "capture/processor/tracing.h"

namespace vramscope::processor {
namespace {

using Instruction = std::uint32_t;

constexpr Instruction kSystemCallInstruction = 0xd4000001;
constexpr int kNumberRegister = 8, kLinkRegister = 30;

/// The start of the register sets of the scalable vector and matrix extensions.
struct ScalableHeader {
    std::uint32_t size, largestSize;
    std::uint16_t length, largestLength, flags, reserved;
};

template <class T>
bool transferSet(__ptrace_request request, pid_t thread, int set, T& value) {
    iovec bytes{&value, sizeof value};
    return ptrace(request, thread, set, &bytes) == 0;
}

SystemCall callIn(const Registers& registers, std::uint64_t returnAddress) {
    SystemCall call{static_cast<std::int64_t>(registers.regs[kNumberRegister]), {}, returnAddress};
    std::copy_n(registers.regs, call.arguments.size(), call.arguments.begin());
    return call;
}

std::int64_t signedField(std::uint64_t field, int bits) {
    return static_cast<std::int64_t>(field << (64 - bits)) >> (64 - bits);
}

/// Where a branch through a register leads, if an `adrp` and an `ldr` shortly before fill that from a slot.
std::optional<std::uint64_t> targetOfBranchAt(std::uint64_t address, const Memory& memory) {
    constexpr std::uint64_t kReach = 16 * sizeof(Instruction);
    const auto sourceOf = [](Instruction instruction) { return instruction >> 5 & 31; };
    Instruction wanted = sourceOf(memory.read<Instruction>(address).value_or(0));
    std::optional<std::uint64_t> offset;
    for (std::uint64_t at = address - sizeof(Instruction); at >= address - kReach;
         at -= sizeof(Instruction)) {
        const Instruction instruction = memory.read<Instruction>(at).value_or(0);
        if ((instruction & 31) != wanted) continue;
        const bool isLoad = (instruction & 0xffc00000) == 0xf9400000,
                   isAdrp = (instruction & 0x9f000000) == 0x90000000;
        if (isLoad && !offset) {
            offset = (instruction >> 10 & 0xfff) * 8;
            wanted = sourceOf(instruction);
        } else if (isAdrp && offset) {
            const std::int64_t pages =
                signedField((instruction >> 5 & 0x7ffff) << 2 | (instruction >> 29 & 3), 21);
            return memory.read<std::uint64_t>((at & ~std::uint64_t{0xfff}) +
                                              static_cast<std::uint64_t>(pages << 12) + *offset);
        }
    }
    return std::nullopt;
}

} // namespace

bool getRegisters(pid_t thread, Registers& registers) {
    return transferSet(PTRACE_GETREGSET, thread, NT_PRSTATUS, registers);
}

bool setRegisters(pid_t thread, const Registers& registers) {
    Registers copy = registers;
    return transferSet(PTRACE_SETREGSET, thread, NT_PRSTATUS, copy);
}

std::uint64_t programCounter(const Registers& registers) {
    return registers.pc;
}

std::uint64_t stackPointer(const Registers& registers) {
    return registers.sp;
}

std::uint64_t linkRegister(const Registers& registers) {
    return registers.regs[kLinkRegister];
}

std::uint64_t returnedValue(const Registers& registers) {
    return registers.regs[0];
}

std::uint64_t threadPointer(pid_t thread, const Registers&) {
    std::uint64_t pointer = 0;
    transferSet(PTRACE_GETREGSET, thread, NT_ARM_TLS, pointer);
    return pointer;
}

// Where there are scalable vectors, the plain ones are only their low bits.
bool getVectorState(pid_t thread, VectorState& state) {
    for (const int set : {NT_ARM_SVE, NT_FPREGSET}) {
        std::vector<char> bytes(64 << 10);
        iovec vectors{bytes.data(), bytes.size()};
        if (ptrace(PTRACE_GETREGSET, thread, set, &vectors) == 0) {
            bytes.resize(vectors.iov_len);
            state = {set, std::move(bytes)};
            return true;
        }
        if (errno != EINVAL) break;
    }
    return false;
}

// In the matrix extension's streaming mode, glibc's vector instructions are illegal. A system call ends the
// mode.
bool canCall(pid_t thread) {
    constexpr int kStreamingVectors = 0x40b, kMatrix = 0x40c; // NT_ARM_SSVE and NT_ARM_ZA.
    constexpr std::uint16_t kHoldsScalableVectors = 1;
    ScalableHeader streaming{}, matrix{};
    transferSet(PTRACE_GETREGSET, thread, kStreamingVectors, streaming);
    transferSet(PTRACE_GETREGSET, thread, kMatrix, matrix);
    return (streaming.flags & kHoldsScalableVectors) == 0 && matrix.size <= sizeof matrix;
}

bool prepareCall(pid_t, Registers& registers, std::uint64_t function,
                 std::span<const std::uint64_t> arguments, std::uint64_t stackTop) {
    // A thread that was stopped just after a branch would fault unless the function began with that kind's
    // landing pad.
    constexpr std::uint64_t kKindOfLastBranch = 3 << 10;
    std::ranges::copy(arguments, registers.regs);
    registers.regs[kLinkRegister] = 0;
    registers.pc = function;
    registers.sp = (stackTop != 0 ? stackTop : registers.sp) & ~std::uint64_t{15};
    registers.pstate &= ~kKindOfLastBranch;
    return true;
}

std::optional<std::uint64_t> calleeBefore(std::uint64_t returnAddress, const Memory& memory) {
    constexpr Instruction kAnyRegister = 31 << 5, kCallThroughRegister = 0xd63f0000,
                          kJumpThroughX17 = 0xd61f0220;
    constexpr Instruction kDistance = 0x03ffffff, kCall = 0x94000000;
    constexpr std::uint64_t kLongestPltEntry = 6 * sizeof(Instruction);
    const std::uint64_t address = returnAddress - sizeof(Instruction);
    const Instruction call = memory.read<Instruction>(address).value_or(0);
    if ((call & ~kAnyRegister) == kCallThroughRegister) return targetOfBranchAt(address, memory);
    if ((call & ~kDistance) != kCall) return std::nullopt;
    const std::uint64_t entry = address + static_cast<std::uint64_t>(signedField(call & kDistance, 26) * 4);
    for (std::uint64_t jump = entry; jump < entry + kLongestPltEntry; jump += sizeof(Instruction)) {
        if (memory.read<Instruction>(jump) == kJumpThroughX17) return targetOfBranchAt(jump, memory);
    }
    return std::nullopt;
}

// The registers alone do not tell. A thread that is only about to make a call looks like one that was
// rewound, and a result has taken the place of the first argument.
std::optional<EndedCall> findSystemCall(const Stop& stop) {
    if (!stop.sleptIn) return std::nullopt;
    const Registers& registers = stop.registers;
    const SystemCall& call = *stop.sleptIn;
    if (callIn(registers, registers.pc + kSyscallInstructionBytes) == call)
        return EndedCall{call, kRestartUnlessHandlerRuns};
    SystemCall finished = callIn(registers, registers.pc);
    finished.arguments[0] = call.arguments[0];
    if (finished != call) return std::nullopt;
    return EndedCall{call, static_cast<std::int64_t>(registers.regs[0])};
}

void prepareSystemCall(Registers& registers, const SystemCall& call) {
    std::ranges::copy(call.arguments, registers.regs);
    registers.regs[kNumberRegister] = static_cast<std::uint64_t>(call.number);
    registers.pc = call.returnAddress - kSyscallInstructionBytes;
}

void restartByHand(Registers&) {}

bool mayBeRewound(const Registers& registers, const Memory& memory) {
    return memory.read<Instruction>(registers.pc) == kSystemCallInstruction;
}

// A sleep goes on as restart_syscall, which knows the time that is left. The number -1 would skip the call,
// but a seccomp filter may kill for it.
bool postponeEnteredCall(pid_t thread, Registers& rewound) {
    Registers entered{};
    if (!getRegisters(thread, entered)) return false;
    rewound.regs[kNumberRegister] = entered.regs[kNumberRegister];
    int number = SYS_getpid;
    return transferSet(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, number);
}

} // namespace vramscope::processor

#endif
