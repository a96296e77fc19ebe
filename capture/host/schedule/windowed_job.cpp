#include "capture/host/schedule/windowed_job.h"

#include "capture/host/session/attach.h"

namespace vramscope {

WindowedJob::WindowedJob(CaptureLevel level, const WindowOptions& options, RankChoice ranks,
                         const std::string& triggerFile, Sink sink)
    : level_(level),
      options_(options),
      ranks_(std::move(ranks)),
      triggerFile_(triggerFile),
      sink_(std::move(sink)) {}

void WindowedJob::attach(const std::vector<ProcessInfo>& processes) {
    // Ranks that start counting at one moment give a step the same number. Loading their agents takes time.
    if (processes.size() > 1) {
        for (const ProcessInfo& process : processes) connectToAgent(process);
        constexpr Duration kTimeToStartAll = kSecond;
        options_.plan.countFrom = protocol::now() + kTimeToStartAll;
    }
    for (const ProcessInfo& process : processes)
        recorders_.emplace_back(connectToAgent(process), level_, options_);
}

bool WindowedJob::isRank(const WindowRecorder& recorder) const {
    const ProcessInfo& process = recorder.process();
    if (recorder.hasStepped() || process.localRank) return true;
    if (recorder.isForked()) return recorder.hasOtherRanks() || recorder.hasUsedGpu();
    // A data loader's worker may call modules, and is often killed. A launcher fails when its ranks do.
    return !haveWorked_.contains(process.parent) && (recorder.hasWorked() || !parents_.contains(process.pid));
}

bool WindowedJob::isTraining() const {
    return std::any_of(recorders_.begin(), recorders_.end(), std::mem_fn(&WindowRecorder::hasStepped));
}

void WindowedJob::follow(Peer peer) {
    const ProcessInfo& process = peer.process;
    const auto isItsTrainer = [&process](const WindowRecorder& other) {
        return other.hasStepped() && descendsFrom(process.pid, other.process().pid);
    };
    if (!peer.isForked) parents_.insert(process.parent);
    if (std::any_of(recorders_.begin(), recorders_.end(), isItsTrainer) ||
        (process.localRank && process.rank && !ranks_.contains(*process.rank)))
        return;
    try {
        recorders_.emplace_back(std::move(peer), level_, options_);
    } catch (const Error&) { // The process ended while it was calling.
    }
}

void WindowedJob::deliver(WindowRecorder& recorder) {
    stepsDone_ = std::max(stepsDone_.value_or(0), recorder.stepsDone());
    if (recorder.isForked() && isRank(recorder)) parents_.insert(recorder.process().parent);
    if (recorder.hasWorked()) haveWorked_.insert(recorder.process().pid);
    for (StepWindow& window : recorder.takeWindows()) {
        if (isRank(recorder) && ranks_.contains(window.rank)) sink_(std::move(window));
    }
}

void WindowedJob::pump() {
    for (auto recorder = recorders_.begin(); recorder != recorders_.end();) {
        const bool hasEnded = !recorder->pump();
        const bool isUnwanted = recorder->stepsDone() > options_.plan.firstStep + 1 && recorder->rank() &&
                                !ranks_.contains(*recorder->rank());
        if (hasEnded || isUnwanted) recorder->finish(hasEnded);
        deliver(*recorder);
        recorder = hasEnded || isUnwanted ? recorders_.erase(recorder) : std::next(recorder);
    }
    if (triggerFile_.hasFired()) isTriggered_ = isTriggeredByFile_ = true;
    if (isTriggered_ && !recorders_.empty()) startWindowOnDemand();
}

int WindowedJob::pauseMilliseconds() const {
    return isReady() && std::all_of(recorders_.begin(), recorders_.end(),
                                    std::mem_fn(&WindowRecorder::isBetweenWindows))
               ? 50
               : 5;
}

void WindowedJob::startWindowOnDemand() {
    std::int64_t first = 0; // 0 means the next step, which suits a job of one process.
    for (const WindowRecorder& recorder : recorders_) {
        if (!recorder.hasOtherRanks()) continue;
        // The window starts late enough for every machine's recorder to have seen the trigger.
        const std::int64_t inASecond = recorder.stepTime() > 0 ? kSecond / recorder.stepTime() : 0;
        first = std::max(first, recorder.stepsDone() + inASecond + 2);
    }
    if (std::exchange(isTriggeredByFile_, false) && first > 0) first = triggerFile_.agreeOn(first);
    for (const WindowRecorder& recorder : recorders_)
        recorder.recordOnDemand({first, first + options_.plan.main.active});
    isTriggered_ = false;
}

void WindowedJob::finish(bool hasFailed) {
    for (WindowRecorder& recorder : recorders_) {
        recorder.finish(hasFailed);
        deliver(recorder);
    }
    recorders_.clear();
}

bool WindowedJob::isReady() const {
    return !isEmpty() && protocol::now() >= options_.plan.countFrom &&
           std::all_of(recorders_.begin(), recorders_.end(), std::mem_fn(&WindowRecorder::isReady));
}

} // namespace vramscope
