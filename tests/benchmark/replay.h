#pragma once

#include "capture/host/decode/record_decoder.h"
#include "capture/host/session/live_source.h"

namespace vramscope::testing {

/// A few of a real job's steps, over and over. They go through a ring and the decoder as the agent's records
/// do.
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
    struct Kept {
        protocol::Record record;
        std::string body;
    };

    static constexpr std::size_t kRingWords = 1 << 20;

    template <class Payload>
    void write(const Kept& kept, const std::function<void(Payload&)>& adjust = {});

    RecordingBuilder builder_;
    RecordDecoder decoder_{builder_};
    std::vector<Kept> loop_;
    std::size_t next_ = 0;
    Duration period_ = 0, shift_ = 0;
    Pages ring_{protocol::Ring::bytesFor(kRingWords)};
    protocol::RingWriter writer_{ring_.data(), kRingWords};
    protocol::RingReader reader_{ring_.data(), kRingWords};
    std::optional<Duration> lag_; // Of the replay behind the clock, once it keeps the job's pace.
};

} // namespace vramscope::testing
