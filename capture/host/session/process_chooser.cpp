#include "capture/host/session/process_chooser.h"

#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"
#include "core/base/notice_codes.h"

namespace vramscope {
namespace {

using namespace std::chrono_literals;

/// A worker that has no rank in its environment gets this long to tell the one from torch.distributed.
constexpr auto kWaitForRank = 200ms;
/// Each question takes the job's GIL, so they are spaced.
constexpr auto kRankQuestionPeriod = 250ms;
/// A process that has worked for this long without a rank of its own is unlikely to get one, and its
/// recording only takes memory.
constexpr auto kLongestWorkWithoutRank = 10s;

/// Whether the process is more than a launcher or a helper. A forked one must show more, because it starts
/// with its parent's tensors, and a pool's worker may call modules.
bool hasDoneWork(const Recording& recording, bool isForked) {
    // Importing PyTorch and its libraries makes a few small tensors.
    constexpr std::int64_t kMoreThanAnImport = 64 << 10;
    const auto device = mainSpace(recording);
    if (hasTrained(recording)) return true;
    if (isForked) return recording.metadata.worldSize > 1 && !recording.modules.empty();
    return !recording.modules.empty() || stepsDoneAt(recording) > 0 ||
           (device && recording.memory.at(kCpu).peak.allocated > kMoreThanAnImport);
}

} // namespace

bool hasTrained(const Recording& recording) {
    return !recording.gpuWork.empty() || mainSpace(recording).value_or(kCpu) != kCpu ||
           !recording.stepsByKind[static_cast<std::size_t>(StepKind::Optimizer)].empty();
}

bool hasOnlyMadeTensors(const Recording& recording) {
    return !hasTrained(recording) && recording.modules.empty() && recording.steps().empty() &&
           recording.metadata.worldSize.value_or(1) == 1;
}

void ProcessChooser::admitCaller() {
    // Each candidate has a ring and a recording of its own, so their number is bounded.
    constexpr std::size_t kMostCandidates = 64;
    std::optional<Peer> peer = launch_.takeCaller(5);
    if (!peer) return;
    others_.push_back(peer->process.pid);
    try {
        if (candidates_.size() < kMostCandidates)
            candidates_.push_back({std::make_unique<Receiver>(std::move(*peer), options_)});
    } catch (const Error&) { // The process ended while it was calling.
    }
}

ProcessChooser::Verdict ProcessChooser::judge(Candidate& candidate, bool hasEnded) {
    const ProcessInfo& process = candidate.receiver->feed().process();
    const Recording& recording = candidate.receiver->store().current();
    const std::int64_t rank = recording.metadata.rank.value_or(0);
    const bool isNamed = process.localRank && process.rank;
    if (isNamed && !ranks_.contains(rank)) return Verdict::Drop;
    if (!hasDoneWork(recording, candidate.receiver->feed().isForked())) {
        const bool isFallback = chosen_.empty() && &candidate == &candidates_.front();
        return hasEnded && !isFallback ? Verdict::Drop : Verdict::Wait;
    }
    const Clock::time_point now = Clock::now();
    if (!candidate.workingSince) candidate.workingSince = now;
    const Clock::duration worked = now - *candidate.workingSince;
    if (!isNamed && process.pid != launch_.job().pid() && !hasEnded) {
        // torch.multiprocessing.spawn tells only torch.distributed which rank a process is.
        if (now >= candidate.nextQuestion) {
            candidate.receiver->feed().send({protocol::Command::Identify});
            candidate.nextQuestion = now + kRankQuestionPeriod;
        }
        if (worked < kWaitForRank) return Verdict::Wait;
    }
    const auto holder = chosen_.find(rank);
    const bool isFree = holder == chosen_.end() || !inspectProcess(holder->second) ||
                        (recording.metadata.worldSize > 1 && !process.rank);
    const bool isWanted =
        chosen_.empty() || (recording.metadata.rank && isFree) || (wantsTrainer_ && hasTrained(recording));
    if (ranks_.contains(rank) && isWanted) return Verdict::Choose;
    if (!hasEnded && (worked <= kLongestWorkWithoutRank || process.localRank)) return Verdict::Wait;
    if (ranks_.contains(rank) && hasTrained(recording)) trainersLeftOut_.push_back(process.pid);
    return Verdict::Drop;
}

std::unique_ptr<Receiver> ProcessChooser::next(bool isLastChance) {
    admitCaller();
    const auto choose = [this](std::list<Candidate>::iterator candidate) {
        std::unique_ptr<Receiver> receiver = std::move(candidate->receiver);
        candidates_.erase(candidate);
        const pid_t pid = receiver->feed().process().pid;
        chosen_[receiver->store().metadata().rank.value_or(0)] = pid;
        std::erase(others_, pid);
        return receiver;
    };
    for (auto candidate = candidates_.begin(); candidate != candidates_.end();) {
        const bool hasEnded = !candidate->receiver->pump(0);
        if (hasEnded) candidate->receiver->finish();
        const Verdict verdict = judge(*candidate, hasEnded || isLastChance);
        if (verdict == Verdict::Choose) return choose(candidate);
        candidate = verdict == Verdict::Drop ? candidates_.erase(candidate) : std::next(candidate);
    }
    const bool fallsBack = isLastChance && chosen_.empty() && !candidates_.empty() &&
                           ranks_.contains(candidates_.front().receiver->store().metadata().rank.value_or(0));
    if (!fallsBack) return nullptr;
    candidates_.front().receiver->store().metadata().setNotice("no_worker", {{"no_worker"}});
    return choose(candidates_.begin());
}

void ProcessChooser::refuseCallers() {
    candidates_.clear();
    while (const std::optional<Peer> peer = launch_.takeCaller(0)) others_.push_back(peer->process.pid);
}

std::vector<Notice> ProcessChooser::noticeOnOthers(const Recording& recording) const {
    constexpr std::size_t kListed = 8;
    // Beside a single process that trains, the others are launchers and data loaders.
    if (others_.empty() || (!recording.steps().empty() && !recording.metadata.rank)) return {};
    Notice others("other_processes", {std::int64_t{std::ssize(others_)}});
    for (std::size_t i = 0; i < std::min(kListed, others_.size()); ++i)
        others.arguments.emplace_back(std::int64_t{others_[i]});
    return {others};
}

} // namespace vramscope
