// A thread that ptrace has stopped: its registers, its system call, and how it calls a function. A function
// that returns false has set errno.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <optional>
#include <span>
#include <vector>

#include "capture/processor/processor.h"
#include "capture/processor/system_call.h"

namespace vramscope::processor {

/// The memory of the thread's process.
class Memory {
public:
    virtual ~Memory() = default;
    virtual bool read(std::uint64_t address, void* into, std::size_t size) const = 0;
    template <class T>
    std::optional<T> read(std::uint64_t address) const {
        T value{};
        return read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
    }
};

using Registers = user_regs_struct;

bool getRegisters(pid_t thread, Registers& registers);
bool setRegisters(pid_t thread, const Registers& registers);
std::uint64_t programCounter(const Registers& registers);
std::uint64_t stackPointer(const Registers& registers);
/// The return address that has not reached the stack, or 0.
std::uint64_t linkRegister(const Registers& registers);
std::uint64_t returnedValue(const Registers& registers);
std::uint64_t threadPointer(pid_t thread, const Registers& registers);

struct VectorState {
    int set = 0; // The NT_ constant that `bytes` are for.
    std::vector<char> bytes;
};
bool getVectorState(pid_t thread, VectorState& state);

/// Whether the thread is in a mode in which ordinary functions can run.
bool canCall(pid_t thread);
/// Sets up a call that returns to address 0. It runs on the thread's own stack unless `stackTop` is given.
bool prepareCall(pid_t thread, Registers& registers, std::uint64_t function,
                 std::span<const std::uint64_t> arguments, std::uint64_t stackTop);
/// The library function that the instruction before `returnAddress` calls, through the PLT or without it.
std::optional<std::uint64_t> calleeBefore(std::uint64_t returnAddress, const Memory& memory);

struct Stop {
    const Registers& registers;
    const Memory& memory;
    /// Where kStopHidesCall, the call from which the stop has woken the thread.
    std::optional<SystemCall> sleptIn;
    bool isUnderGvisor;
};
struct EndedCall {
    SystemCall call;
    std::int64_t result; // A RestartCode if it has not finished.
};
/// The system call that the thread was leaving when it stopped.
std::optional<EndedCall> findSystemCall(const Stop& stop);
/// Makes the thread go on with this call.
void prepareSystemCall(Registers& registers, const SystemCall& call);
/// Does what Linux does with a RestartCode, for gVisor.
void restartByHand(Registers& registers);

// On some processors, Linux moves an interrupted thread back to its system call before the tracer looks. What
// else it knows about the restart is lost with the first function that the thread is made to call.

/// Whether the thread may have been moved back.
bool mayBeRewound(const Registers& registers, const Memory& memory);
/// For a rewound thread that has then been stopped on entering its call. Notes in `rewound` how Linux has
/// restarted the call, and makes the thread go through one that does nothing.
bool postponeEnteredCall(pid_t thread, Registers& rewound);

} // namespace vramscope::processor
