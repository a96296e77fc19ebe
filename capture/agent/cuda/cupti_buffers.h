// The buffers that CUPTI fills. It gives one back only when all the work in it has finished, so the oldest
// that is still out tells how far our records are complete.
#pragma once

#include "capture/agent/cuda/cupti_records.h"

namespace vramscope::agent::cupti_buffers {

/// Takes over CUPTI's buffer callbacks.
CUptiResult start(CuptiRecords::Quirks quirks);
/// For the launching thread. `executable` is the graph's handle.
void onGraphLaunch(CUgraphExec executable, std::uint32_t correlation);

enum class Flush {
    Finished,
    Forced, // Unfinished work loses its times.
    Last,
};
/// Sends the records, and how far they are complete.
void flush(Flush how);
/// For a forked child.
void abandon();

} // namespace vramscope::agent::cupti_buffers
