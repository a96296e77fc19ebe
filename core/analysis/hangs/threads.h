// A dump's threads in a form that needs no recording, so that those of several ranks can be compared.
#pragma once

#include "core/analysis/memory/site.h"

namespace vramscope {

/// What a stack is in the middle of. The innermost counts, but saving and compiling count before all.
enum class Activity : std::uint8_t {
    Other,
    LoadingData,
    Forward,
    Backward,
    Optimizer,
    Distributed,
    Saving,
    Compiling
};

struct ThreadView {
    std::string name, waitsOn, op;
    std::int32_t worker = 0, thread = 0;
    ThreadWait wait = ThreadWait::Unknown;
    LoopKind loop = LoopKind::None;
    Activity activity = Activity::Other;
    bool isMain = false, holdsGil = false;
    std::vector<Site> frames; // Innermost first.
    std::size_t own = 0;      // The frame that says best where it stands, which is the job's own if any is.

    std::optional<Site> site() const { return frames.empty() ? std::nullopt : std::optional(frames[own]); }
};

/// The job's own first, with its main thread at their head.
std::vector<ThreadView> threadsAt(const Recording& recording, ThreadDumpId dump);

/// The dump of a process that says most: the last, or for a job that has ended, that of a stall which it
/// ended in.
ThreadDumpId leadingDump(const Recording& recording, std::uint16_t process = 0);
/// The last one up to that time, or else the first.
ThreadDumpId dumpNear(const Recording& recording, Timestamp time, std::uint16_t process = 0);

} // namespace vramscope
