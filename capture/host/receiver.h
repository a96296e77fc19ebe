#pragma once

#include "capture/host/agent_feed.h"
#include "capture/host/live_source.h"
#include "capture/host/record_decoder.h"

namespace vramscope {

/// Builds one recording from all that a process's agent sends.
class Receiver : public LiveSource {
public:
    /// Throws Error.
    Receiver(UniqueFd socket, CaptureLevel level);

    const AgentFeed& feed() const { return feed_; }

    bool pump(int waitMilliseconds) override { return feed_.pump(waitMilliseconds); }
    void finish() override;
    bool hasStarted() const override { return decoder_.hasStarted(); }
    bool holdsSteps(std::size_t count) override;
    Store& store() override { return builder_.store(); }

private:
    RecordingBuilder builder_;
    RecordDecoder decoder_{builder_};
    AgentFeed feed_;
    bool finished_ = false;
};

} // namespace vramscope
