#pragma once

#include <deque>
#include <set>

#include "capture/protocol/ring.h"
#include "core/store/schema/schema.h"

namespace vramscope {

/// Tells from a job's records when it last got on with its work.
class ProgressWatch {
public:
    void observe(const protocol::Record& record);
    /// For a thread that stands in a training loop, where no step may ever be seen.
    void noteTrainer(std::uint32_t thread);
    void noteProgress(std::int64_t time) { lastProgress_ = std::max(lastProgress_, time); }

    Duration quietAt(std::int64_t time) const { return std::max<Duration>(0, time - lastProgress_); }
    /// The median of the latest steps that the agent has counted for windows, or kUnknown.
    Duration usualStep() const;
    /// When the step that is under way will have taken far longer than those.
    std::int64_t stepIsLateFrom() const;
    /// Between windows, the agent says only when a step ends.
    bool isPaused() const { return isPaused_; }

private:
    std::int64_t lastProgress_ = protocol::now();
    /// Those that step optimizers or run backward. Once there is one, a helper thread's work does not count.
    std::set<std::uint32_t> trainers_;
    std::set<std::uint32_t> helpersLaunches_; // The latest, by correlation id.
    bool knowsTrainer_ = false, isPaused_ = false;
    std::deque<std::int64_t> stepEnds_;
};

} // namespace vramscope
