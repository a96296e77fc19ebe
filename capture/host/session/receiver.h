#pragma once

#include "capture/host/decode/record_decoder.h"
#include "capture/host/session/agent_feed.h"
#include "capture/host/session/capture_options.h"
#include "capture/host/session/kernel_stopper.h"
#include "capture/host/session/leak_watch.h"
#include "capture/host/session/live_source.h"

namespace vramscope {

/// Builds one recording from all that a process's agent sends.
class Receiver : public LiveSource {
public:
    /// Throws Error.
    Receiver(Peer peer, const CaptureOptions& options);

    AgentFeed& feed() { return feed_; }

    bool pump(int waitMilliseconds) override;
    void finish() override;
    bool hasStarted() const override { return decoder_.isRunning(); }
    bool holdsSteps(std::size_t count) override;
    Store& store() override { return builder_.store(); }
    void askForCensus(CensusReason reason) override;

private:
    RecordingBuilder builder_;
    RecordDecoder decoder_{builder_};
    AgentFeed feed_;
    bool takesLastCensus_, watchesForLeaks_;
    LeakWatch leakWatch_;
    std::optional<KernelStopper> kernelStopper_;
    bool finished_ = false;
};

} // namespace vramscope
