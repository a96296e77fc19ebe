// What the job's threads were doing, as seen from outside the process.
#pragma once

#include "core/store/tables/slice.h"

namespace vramscope {

enum class ThreadWait : std::uint8_t {
    Unknown,
    Running,
    Gil,
    Lock, // Or a queue, an event or another thread: the kernel sees a futex.
    Sleep,
    Poll,
    Read,
    Write,
    StandardInput,
    Connection, // In accept().
    Child,
    Disk, // Or a driver: in the kernel, where no signal reaches it.
    SystemCall,
    Stopped,
    Ended,
    Count
};

constexpr EnumNames<ThreadWait> namesOf(ThreadWait) {
    return {"unknown",        "running",    "gil",   "lock", "sleep",       "poll",    "read", "write",
            "standard_input", "connection", "child", "disk", "system_call", "stopped", "ended"};
}

/// What the source says about the loops that a stack is inside.
enum class LoopKind : std::uint8_t {
    None,
    Unread,   // The job's own source was not at hand.
    MayTrain, // It speaks of steps or losses.
    Trains,   // It calls backward or zero_grad.
    Count
};

constexpr EnumNames<LoopKind> namesOf(LoopKind) {
    return {"none", "unread", "may_train", "trains"};
}

using ThreadDumpId = Id<struct ThreadDump>;

/// A look at all threads of a process and of its workers.
struct ThreadDump {
    Timestamp time = 0;
    Duration quiet = 0;            // For how long the job had made no progress. It may predate the recording.
    Duration usualStep = kUnknown; // For a recording that holds no step itself.
    Duration gilHeld = 0;          // For how long one thread had kept the GIL.
    MemorySpace space;             // Only its process counts.
    bool hasOptimizer = false;

    static constexpr TableInfo kTable{"thread_dumps", "DUMP", "look at the threads", RowOrder::Any,
                                      CropRule::Starting};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("time_ns", row.time), field<Role::Amount>("quiet_ns", row.quiet),
              field<Role::Amount>("usual_step_ns", row.usualStep),
              field<Role::Amount>("gil_held_ns", row.gilHeld), field<Role::Plain>("space", row.space),
              field<Role::Plain>("has_optimizer", row.hasOptimizer));
    }
};

/// One thread in a dump. A worker that has ended has one too.
struct ThreadState {
    ThreadDumpId dump;
    StringId name;
    StringId waitsOn; // The file that it reads or writes, or how it ended.
    StackId stack;
    SliceId op;
    std::int32_t worker = 0; // The id of a process below the job's, or 0.
    std::int32_t thread = 0;
    ThreadWait wait = ThreadWait::Unknown;
    LoopKind loop = LoopKind::None;
    bool isMain = false, holdsGil = false;

    static constexpr TableInfo kTable{"threads", "THRD", "thread"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Need>("dump", row.dump), field<Role::Need>("name", row.name),
              field<Role::Link>("waits_on", row.waitsOn), field<Role::Link>("stack", row.stack),
              field<Role::Link>("operator", row.op), field<Role::Plain>("worker", row.worker),
              field<Role::Plain>("thread", row.thread), field<Role::Plain>("wait", row.wait),
              field<Role::Plain>("loop", row.loop), field<Role::Plain>("main", row.isMain),
              field<Role::Plain>("holds_gil", row.holdsGil));
    }
};

/// A time in which every sample of a thread showed the same stack.
struct StackSample {
    TimeRange range;
    StackId stack;
    std::int32_t worker = 0, thread = 0;
    MemorySpace space; // Only its process counts.
    ThreadWait wait = ThreadWait::Unknown;
    bool holdsGil = false;

    static constexpr TableInfo kTable{"stack_samples", "SMPL", "stack sample", RowOrder::Any,
                                      CropRule::Overlapping};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Link>("stack", row.stack), field<Role::Plain>("worker", row.worker),
              field<Role::Plain>("thread", row.thread), field<Role::Plain>("space", row.space),
              field<Role::Plain>("wait", row.wait), field<Role::Plain>("holds_gil", row.holdsGil));
    }
};

} // namespace vramscope
