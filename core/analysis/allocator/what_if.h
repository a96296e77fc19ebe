// Replays a device's allocations through the model, under other settings or on a device of another size.
#pragma once

#include "core/analysis/allocator/model.h"
#include "core/analysis/allocator/workload.h"
#include "core/analysis/query/lacks.h"

namespace vramscope {

struct Scenario {
    AllocatorSettings settings;
    std::optional<std::int64_t> capacity; // Of the whole device. None for the recorded one.
};

struct Prediction {
    MemorySpace space;
    Scenario scenario;
    std::int64_t peakReserved = 0;
    std::int64_t retries = 0;            // Apart from those that ended in an OOM.
    std::vector<MemoryEventId> failures; // The requests that run out of memory.
    /// An allocation that really succeeded fails. The replay ends there, as the job would have.
    bool endsEarly = false;
    std::optional<std::int64_t> limit;                     // The most that could be reserved, if known.
    std::vector<std::pair<Timestamp, std::int64_t>> curve; // Reserved bytes, from each change on.
    Timestamp until = 0; // The end of the recording, which may since have grown.
    // What was assumed.
    std::optional<HistoryFlaw> flaw;
    /// What the model gives under the job's own settings, where that is not what the job had.
    struct Mismatch {
        std::int64_t peakReserved, ooms;
    };
    std::optional<Mismatch> mismatch;
    enum class Limit { Known, None, WholeCapacity, RecordedPeak };
    Limit limitSource = Limit::Known;

    bool isEstimate() const { return flaw || mismatch; }

    std::int64_t ooms() const { return std::ssize(failures); }
};

std::optional<Lack> lackOfReplay(const Recording& recording, std::optional<MemorySpace> space);

class WhatIf {
public:
    /// Only for a space for which lackOfReplay() gives nothing.
    WhatIf(const Recording& recording, MemorySpace space);

    /// For any thread. Throws Error if the scenario needs the device's size, and that is unknown.
    Prediction predict(const Scenario& scenario) const;
    /// The recorded settings, but starting as other settings must: with no cache from before the recording.
    Prediction predictAfresh() const;

    struct Room {
        std::optional<std::int64_t> limit;           // The most that can be reserved, if that is known.
        std::optional<std::int64_t> collectionLevel; // Above which the allocator collects garbage.
    };
    /// Throws as predict() does.
    Room roomFor(const Scenario& scenario) const;
    /// Whether the limit is a device's whole size, since what is held outside PyTorch is unknown.
    bool leavesOutContext(const Scenario& scenario) const {
        return !outside_ && (scenario.capacity || capacity_);
    }
    AllocatorModel::TieBreak tieBreak() const { return tieBreak_; }

    const AllocatorSettings& recordedSettings() const { return recorded_; }
    const Workload& workload() const { return workload_; }
    const SpaceMemory& memory() const { return memory_; }

private:
    struct Run;

    Prediction replay(const Scenario& scenario, bool adoptsSegments, Run& run) const;
    void calibrate();
    void addAssumptions(Prediction& prediction) const;

    const Recording& recording_;
    MemorySpace space_;
    const SpaceMemory& memory_;
    Workload workload_;
    AllocatorSettings recorded_;
    std::optional<std::int64_t> capacity_, outside_, limit_;
    AllocatorModel::TieBreak tieBreak_ = AllocatorModel::TieBreak::OldestSegment;
    std::optional<Prediction> baseline_;
};

} // namespace vramscope
