// The records of a capture under a budget: its samples, and the steps and totals between them.
#pragma once

#include <deque>

#include "capture/protocol/ring.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

class SampleDecoder {
public:
    explicit SampleDecoder(RecordingBuilder& builder) : builder_(builder) {}

    bool hasBudget() const { return hasBudget_; }
    /// Whether the record is a stray from the edge of a sample, or one of the system's that comes too soon.
    bool skips(const protocol::Record& record, Timestamp now);
    bool wasSampling(Timestamp time) const;

    void begin(const protocol::Budget& budget);
    void onSampling(bool isOn, Timestamp now);
    void onStepEdge(const protocol::StepEdge& edge, Timestamp now);
    /// Writes a tally if one is due.
    void advanceTo(Timestamp now);
    void finish(Timestamp now);

private:
    struct End {
        std::int64_t done = 0;
        Timestamp time = 0;
    };

    void endStep(End end);
    void endProvisionalStep();
    void writeTally(Timestamp end, bool listsBlocks);
    void sumUpSteps(Tally& tally);

    RecordingBuilder& builder_;
    bool hasBudget_ = false;
    StepKind kind_ = StepKind::Optimizer;

    bool isSampling_ = true;
    std::optional<Timestamp> unsampledSince_; // Of the time that no tally has yet.
    bool isBetweenEdges_ = false,
         hasListed_ = false; // The agent switches between a step's end and the next's beginning.

    End lastEnd_;
    std::optional<End> provisional_;
    Timestamp stepStart_ = 0;
    bool isStepSampled_ = true;

    std::int64_t uncounted_ = 0;       // Steps for the next tally.
    std::vector<TimeRange> untallied_; // Those of them whose start is known.
    std::deque<Duration> latestSteps_;
    Duration cost_ = 0, talliedCost_ = 0;
    std::map<std::pair<protocol::Kind, std::int64_t>, Timestamp> nextSamples_; // By kind and device.
};

} // namespace vramscope
