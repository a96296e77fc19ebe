// Replays a device's allocations through the model, under other settings or on a device of another size.
#pragma once

#include "core/analysis/allocator/model.h"
#include "core/analysis/allocator/workload.h"

namespace vramscope {

struct Scenario {
    AllocatorSettings settings;
    std::optional<std::int64_t> capacity; // Of the whole device. None for the recorded one.
};

struct Prediction {
    int device = 0;
    Scenario scenario;
    std::int64_t peakReserved = 0;
    std::int64_t retries = 0;            // Apart from those that ended in an OOM.
    std::vector<MemoryEventId> failures; // The requests that run out of memory.
    /// An allocation that really succeeded fails. The replay ends there, as the job would have.
    bool endsEarly = false;
    std::optional<std::int64_t> limit;                     // The most that could be reserved, if known.
    std::vector<std::pair<Timestamp, std::int64_t>> curve; // Reserved bytes, from each change on.
    Timestamp until = 0; // The end of the recording, which may since have grown.
    bool isEstimate = false;
    std::vector<std::string> notes; // What was assumed.

    std::int64_t ooms() const { return std::ssize(failures); }
};

/// One line on how to record what a replay needs, if the recording lacks it.
std::string whyNoReplay(const Recording& recording, std::optional<int> device);

class WhatIf {
public:
    /// whyNoReplay() must be empty.
    WhatIf(const Recording& recording, int device);

    /// For any thread. Throws Error if the scenario needs the device's size, and that is unknown.
    Prediction predict(const Scenario& scenario) const;
    /// The recorded settings, but starting as other settings must: with no cache from before the recording.
    Prediction predictAfresh() const;

    const AllocatorSettings& recordedSettings() const { return recorded_; }
    const Workload& workload() const { return workload_; }
    const DeviceMemory& memory() const { return memory_; }

private:
    struct Run;

    Prediction replay(const Scenario& scenario, bool adoptsSegments, Run& run) const;
    void calibrate();
    void addNotes(Prediction& prediction) const;

    const Recording& recording_;
    int device_;
    const DeviceMemory& memory_;
    Workload workload_;
    AllocatorSettings recorded_;
    std::optional<std::int64_t> capacity_, outside_, limit_;
    AllocatorModel::TieBreak tieBreak_ = AllocatorModel::TieBreak::OldestSegment;
    std::optional<Prediction> baseline_;
};

/// Whether the OOMs would have happened, and how reserved memory compares. One or two sentences.
std::string verdictOf(const Recording& recording, const Prediction& prediction);

} // namespace vramscope
