#pragma once

#include <functional>

#include "core/base/progress.h"
#include "core/formats/snapshot/snapshot.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::snapshot {

/// Makes a recording of the snapshot alone, and uses the snapshot up.
void import(Snapshot& snapshot, RecordingBuilder& builder, Progress& progress);

// The rest is for joining a snapshot with a trace.

/// From the first event to the last, in Unix time. Nothing if they have no times.
std::optional<TimeRange> spanOf(const Snapshot& snapshot, const Device& device);
std::optional<TimeRange> spanOf(const Snapshot& snapshot);

struct Placement {
    /// The Unix time of the recording's start. Without it, events are one kTick apart.
    std::optional<Timestamp> origin;
    /// When the initial state is described.
    Timestamp start = 0;
    /// May move each event a little, and give it an operator.
    std::function<void(MemoryEvent&)> adjust;
};

/// Uses up the events of this device and those before it. Returns whether the history starts from an empty
/// device.
bool replay(Snapshot& snapshot, int device, const Placement& placement, RecordingBuilder& builder,
            Progress& progress);
void describeAllocator(const Snapshot& snapshot, Metadata& metadata);

} // namespace vramscope::snapshot
