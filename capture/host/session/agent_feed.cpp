#include "capture/host/session/agent_feed.h"

#include <array>
#include <utility>

#include "capture/protocol/packed_notice.h"

namespace vramscope {
namespace {

using namespace std::chrono_literals;

/// A request for names or baselines takes the job's GIL for a while, so these space them.
constexpr auto kLongestNamePause = 60s;
constexpr auto kBaselinePause = 2s;
constexpr auto kHostSamplePeriod = 100ms;
constexpr auto kWorkerSearchPeriod = 5s;
/// An OOM leaves no time to ask how much memory its census may take, so the agent is told ahead.
constexpr auto kAllowancePeriod = 5s;
/// How long the agent may take to hang up, and then how long we go on reading a ring that does not empty.
constexpr auto kWaitForHangUp = 4s;
constexpr auto kLongestDrain = 10s;

std::string hostName() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

} // namespace

AgentFeed::AgentFeed(Peer peer, CaptureLevel level, const protocol::Plan& plan, Sink sink)
    : link_(std::move(peer), level, plan),
      level_(level),
      sink_(std::move(sink)),
      censuses_([this] {
          std::vector<ShareOfMemory> shares = devices_.sharesOf(process());
          std::ranges::move(hostSharesOf(process().pid), std::back_inserter(shares));
          return shares;
      }),
      threads_(link_, level, plan),
      takesCensuses_(plan.takesCensuses) {}

Metadata AgentFeed::metadata() const {
    Metadata metadata{.command = process().command,
                      .host = hostName(),
                      .pid = process().pid,
                      .rank = process().rank,
                      .worldSize = process().worldSize};
    metadata.setNotice(notice::kOperators, {level_ == CaptureLevel::Memory ? Notice("level_memory")
                                                                           : Notice("torch_not_loaded")});
    return metadata;
}

bool AgentFeed::drain() {
    constexpr std::size_t kBatchRecords = 20'000;
    std::size_t count = 0;
    for (; count < kBatchRecords; ++count) {
        const auto record = link_.ring().read();
        if (!record) break;
        if (record->kind == protocol::Kind::Gap) askForBaselines();
        if (const auto signal = record->as<protocol::Signal>())
            expectsHangUp_ |= signal->what == protocol::Signal::HangsUp;
        if (const auto memory = record->as<protocol::Memory>()) {
            if (takesCensuses_ && memory->action == protocol::Memory::OutOfMemory) censuses_.expectOne();
        }
        devices_.observe(*record);
        threads_.observe(*record);
        if (record->kind == protocol::Kind::CensusPoint) devices_.watchUsedDevices();
        if (!censuses_.take(*record)) sink_(*record);
    }
    devices_.takeSamples(sink_);
    threads_.deliver(sink_, count < kBatchRecords);
    censuses_.deliver(sink_, false);
    if (count < kBatchRecords) sampleHost();
    return count == kBatchRecords;
}

void AgentFeed::sampleHost() {
    if (Clock::now() < nextHostSample_) return;
    nextHostSample_ = Clock::now() + kHostSamplePeriod;
    if (Clock::now() >= nextWorkerSearch_) {
        nextWorkerSearch_ = Clock::now() + kWorkerSearchPeriod;
        workers_ = workersOf(process().pid);
    }
    if (const auto usage = residentMemoryOf(process().pid, workers_)) {
        const protocol::HostSample sample{protocol::now(), usage->resident, usage->anonymous, usage->workers};
        sink_({protocol::Kind::HostSample, 0, 0, protocol::bytesOf(sample)});
    }
}

void AgentFeed::askForCensus(protocol::CensusReason reason, Duration patience) {
    if (!takesCensuses_ || hungUp_) return;
    censuses_.expectOne();
    send({.verb = protocol::Command::TakeCensus,
          .censusBytes = link_.roomForCensus(),
          .reason = reason,
          .patience = patience});
}

void AgentFeed::waitForAgentsCensus() {
    while (censuses_.awaitsAgent() && pump(2)) {
    }
    if (censuses_.isOverdue() && !hungUp_)
        sink_({protocol::Kind::Notice, 0, 0,
               protocol::noticeBody(protocol::Notice::Census, {"census_no_gil"})});
}

// If more modules lack a name than a request holds, the first and the latest are kept. The first are the
// outermost, whose names give those of the modules inside them.
void AgentFeed::askForName(std::uint64_t module) {
    const std::size_t half = unnamed_.size() / 2;
    unnamed_[unnamedCount_ < half ? unnamedCount_ : half + unnamedCount_ % half] = module;
    ++unnamedCount_;
}

void AgentFeed::sendNameRequest() {
    send({.verb = protocol::Command::NameModules, .modules = std::exchange(unnamed_, {})});
    unnamedCount_ = 0;
}

// A job that makes new modules all the time is asked less and less often.
void AgentFeed::sendRequests() {
    const Clock::time_point now = Clock::now();
    if (now >= nextNameRequest_ && unnamedCount_ > 0) {
        sendNameRequest();
        nextNameRequest_ = now + namePause_;
        namePause_ = std::min<Clock::duration>(namePause_ * 2, kLongestNamePause);
    }
    if (takesCensuses_ && now >= nextAllowance_) {
        send({.verb = protocol::Command::AllowCensus, .censusBytes = link_.roomForCensus()});
        nextAllowance_ = now + kAllowancePeriod;
    }
    if (now >= nextBaselineRequest_ && std::exchange(needsBaselines_, false)) {
        send({protocol::Command::SendBaselines});
        nextBaselineRequest_ = now + kBaselinePause;
    }
}

bool AgentFeed::pump(int waitMilliseconds) {
    const bool isBehind = drain();
    sendRequests();
    hungUp_ = hungUp_ || link_.waitForHangUp(isBehind ? 0 : waitMilliseconds);
    return !hungUp_;
}

void AgentFeed::noteLostConnection() {
    const auto job = inspectProcess(process().pid);
    // A process that ends loses its memory before its sockets.
    if (const protocol::Signal gone{protocol::Signal::ProcessIsGone}; !job || !job->isReadable)
        return sink_({protocol::Kind::Signal, 0, 0, protocol::bytesOf(gone)});
    sink_({protocol::Kind::Notice, 0, 0,
           protocol::noticeBody(protocol::Notice::Closed, {"job_closed_socket"})});
}

void AgentFeed::finish() {
    if (std::exchange(finished_, true)) return;
    drain(); // The last records may be the first of a module or a device.
    const bool jobRuns = !link_.waitForHangUp(0);
    threads_.finish(sink_, jobRuns);
    if (jobRuns) {
        expectsHangUp_ = true;
        devices_.sampleNow();
    }
    if (unnamedCount_ > 0) sendNameRequest();
    send({stopVerb_});
    // A suspended job does not answer. It will notice the closed socket when it resumes.
    const Clock::time_point deadline = Clock::now() + kWaitForHangUp;
    while (pump(5) && Clock::now() < deadline) {
    }
    while (drain() && Clock::now() < deadline + kLongestDrain) {
    }
    censuses_.deliver(sink_, true);
    if (const protocol::Gap gap = link_.ring().unreportedGap(); gap.count != 0)
        sink_({protocol::Kind::Gap, 0, protocol::now(), protocol::bytesOf(gap)});
    else if (!expectsHangUp_)
        noteLostConnection();
}

} // namespace vramscope
