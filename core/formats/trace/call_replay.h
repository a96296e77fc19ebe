// Feeds a trace's CPU events to the builder in order of time, as if they were arriving from a job.
#pragma once

#include "core/base/progress.h"
#include "core/formats/trace/id_index.h"
#include "core/formats/trace/trace.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::trace {

struct Launch {
    Timestamp time = 0;
    std::int64_t externalId = kNoId;
    SliceId op; // The innermost that covers it on its thread.
    StackId stack;
};

/// By device, in order of time, with their operators and stacks.
using MemoryChanges = std::map<MemorySpace, std::vector<MemoryEvent>>;

/// What the GPU work and the memory events need from the calls.
struct Replayed {
    IdIndex<SliceId> operators; // By external id.
    IdIndex<Launch> launches;   // By correlation.
    MemoryChanges memory;
};

/// Uses up the trace's runs. `origin` is the recording's start, on the trace's clock.
Replayed replayCalls(Trace& trace, Timestamp origin, RecordingBuilder& builder, Progress& progress);

} // namespace vramscope::trace
