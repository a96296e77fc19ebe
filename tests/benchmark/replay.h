#pragma once

#include "capture/host/session/live_source.h"
#include "tests/benchmark/tape.h"

namespace vramscope::testing {

/// A few of a real job's steps, over and over.
class Replay : public LiveSource {
public:
    /// Attaches to the job for three seconds.
    explicit Replay(pid_t job);

    /// It goes as fast as it can up to this many events, and then at the job's own pace.
    std::atomic<std::size_t> hurriesTo = 0;

    bool pump(int waitMilliseconds) override;
    void askForCensus(CensusReason) override {}
    void finish() override { decoder_.finish(); }
    bool hasStarted() const override { return decoder_.hasStarted(); }
    bool holdsSteps(std::size_t) override { return false; }
    Store& store() override { return builder_.store(); }

private:
    RecordingBuilder builder_;
    RecordDecoder decoder_{builder_};
    Player player_{decoder_};
    std::vector<Taped> loop_;
    std::size_t next_ = 0;
    Duration period_ = 0;
    Timestamp lastTime_ = 0;
    std::optional<Duration> lag_; // Of the replay behind the clock, once it keeps the job's pace.
};

} // namespace vramscope::testing
