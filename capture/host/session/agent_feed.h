#pragma once

#include <functional>

#include "capture/host/process/processes.h"
#include "capture/host/session/agent_link.h"
#include "capture/host/session/census_feed.h"
#include "capture/host/session/device_monitor.h"
#include "capture/host/session/thread_feed.h"
#include "core/store/metadata.h"

namespace vramscope {

/// One process's records, with the system's samples and each census's owners among them. For one thread.
class AgentFeed {
public:
    using Sink = std::function<void(const protocol::Record&)>;

    /// Throws Error.
    AgentFeed(Peer peer, CaptureLevel level, const protocol::Plan& plan, Sink sink);

    const ProcessInfo& process() const { return link_.process(); }
    bool isForked() const { return link_.isForked(); }
    /// What is known before the first record.
    Metadata metadata() const;

    /// Reads what has arrived, and waits for more if that was little. False once the agent has hung up.
    bool pump(int waitMilliseconds);
    /// Detaches if need be, and reads the rest.
    void finish();

    void send(const protocol::Command& command) const { link_.send(command); }
    void finalizeCuptiAtDetach() { stopVerb_ = protocol::Command::StopAndFinalize; }
    /// The agent takes the job's GIL for a while to send names or baselines, so these requests are rationed.
    void askForName(std::uint64_t module);
    void askForBaselines() { needsBaselines_ = true; }
    /// The agent waits for up to `patience` for a step to end. Does nothing if censuses are off.
    void askForCensus(protocol::CensusReason reason, Duration patience);
    /// Whether one has been asked for or has begun, and has not reached the sink yet.
    bool awaitsCensus() const { return censuses_.isBusy(); }
    /// Reads on until the agent has sent the census that was asked for, or cannot.
    void waitForAgentsCensus();
    bool censusIsOverdue() const { return censuses_.isOverdue(); }

    void askForCollectives() { threads_.askForCollectives(); }
    bool awaitsCollectives() const { return threads_.awaitsCollectives(); }

private:
    using Clock = std::chrono::steady_clock;

    /// Returns whether more is waiting.
    bool drain();
    void sendRequests();
    void sampleHost();
    void sendNameRequest();
    void noteLostConnection();

    AgentLink link_;
    CaptureLevel level_;
    Sink sink_;
    DeviceMonitor devices_;
    CensusFeed censuses_;
    ThreadFeed threads_;
    bool takesCensuses_;
    bool hungUp_ = false, finished_ = false;
    bool expectsHangUp_ = false;
    protocol::Command::Verb stopVerb_ = protocol::Command::Stop;
    protocol::ModuleAddresses unnamed_{};
    std::size_t unnamedCount_ = 0;
    bool needsBaselines_ = false;
    Clock::time_point nextNameRequest_, nextBaselineRequest_, nextHostSample_, nextAllowance_;
    std::vector<pid_t> workers_;
    Clock::time_point nextWorkerSearch_;
    Clock::duration namePause_ = std::chrono::milliseconds(250);
};

} // namespace vramscope
