#include "capture/host/schedule/window_recorder.h"

#include "capture/host/decode/space_of.h"
#include "capture/host/session/kernel_delay.h"
#include "core/torch/stalls.h"

namespace vramscope {
namespace {

using protocol::Signal;
using protocol::StepEdge;

/// Bounds a flight recorder that counts steps, in a job that ends none.
constexpr std::int64_t kMostKeptEvents = 5'000'000;
/// A job that searches for its batch size runs out of memory on purpose, and must not fill the disk.
constexpr int kMostOomFiles = 16;

} // namespace

WindowRecorder::WindowRecorder(Peer peer, CaptureLevel level, const WindowOptions& options)
    : options_(options),
      feed_(std::move(peer), level, options.plan,
            [this](const protocol::Record& record) { observe(record); }),
      rank_(options.rank ? options.rank : feed_.process().rank),
      worldSize_(feed_.process().worldSize),
      done_(options.plan.firstStep) {
    history_.metadata() = feed_.metadata();
    history_.metadata().rank = rank_;
    if (options.finalizesCupti) feed_.finalizeCuptiAtDetach();
}

void WindowRecorder::observe(const protocol::Record& record) {
    history_.push(record);
    now_ = std::max(now_, std::min(record.time, Store::kMaxTime));
    if (const auto memory = record.as<protocol::Memory>()) {
        const bool isOom = memory->action == protocol::Memory::OutOfMemory;
        hasUsedGpu_ |= isOom || (!spaceOf(*memory).isHost() && memory->address != 0);
        if (isOom) onOom();
    } else if (const auto launch = record.as<protocol::Launch>()) {
        lastLaunch_ = launch->correlation;
    } else if (const auto past = record.as<protocol::PastLaunch>()) {
        for (Pending& pending : pending_) {
            if (past->middle <= pending.endTime)
                pending.lastLaunch = std::max(pending.lastLaunch, past->correlation);
        }
    } else if (const auto progress = record.as<protocol::GpuProgress>()) {
        gpuCompleteBefore_ = progress->completeBefore;
    } else if (const auto work = record.as<protocol::GpuWork>()) {
        lastWork_ = std::max(lastWork_, work->correlation);
        for (Pending& pending : pending_) {
            if (work->correlation <= pending.lastLaunch) pending.lastNews = now_;
        }
    } else if (const auto edge = record.as<StepEdge>()) {
        if (edge->done < done_ || edge->done > Store::kMaxTime) return;
        options_.plan.onDemand = edge->onDemand;
        edge->side == StepEdge::End ? onStepEnd(*edge) : onStepBegin(*edge);
    } else if (const auto call = record.as<protocol::ModuleCall>()) {
        hasUsedModule_ = true;
        if (!namedModules_.contains(call->address)) feed_.askForName(call->address);
    } else if (const auto name = record.as<protocol::ModuleName>()) {
        namedModules_.insert(name->address);
    } else if (const auto gone = record.as<protocol::ModuleGone>()) {
        namedModules_.erase(gone->address);
    } else if (const auto rank = record.as<protocol::Rank>(); rank && rank->rank >= 0) {
        rank_ = options_.rank.value_or(rank->rank);
        worldSize_ = rank->worldSize;
    } else if (const auto signal = record.as<Signal>()) {
        onSignal(signal->what);
    } else if (const auto dump = record.as<protocol::ThreadDump>()) {
        onThreadDump(*dump);
    }
}

void WindowRecorder::onSignal(Signal::What what) {
    hasExitedWell_ |= what == Signal::ExitsWell;
    // What follows is only the freeing of every tensor.
    if (options_.plan.neverPauses && (what == Signal::InterpreterExits || what == Signal::JobFailed))
        onEnd(what == Signal::InterpreterExits);
}

std::pair<std::int64_t, unsigned> WindowRecorder::windowsAround(std::int64_t step, bool ending) const {
    const protocol::Plan& plan = options_.plan;
    constexpr unsigned kBoth = StepWindow::kKernels | StepWindow::kMemory;
    std::pair<std::int64_t, unsigned> found(step, 0);
    for (const auto& [steps, purposes] :
         {std::pair(plan.onDemand, kBoth),
          {plan.main.windowNear(step, plan.firstStep), plan.memory.every > 0 ? StepWindow::kKernels : kBoth},
          {plan.memory.windowNear(step, plan.firstStep), StepWindow::kMemory}}) {
        if (steps.contains(step) && (!ending || steps.end == step + 1))
            found = {std::min(found.first, steps.first), found.second | purposes};
    }
    return found;
}

void WindowRecorder::extend(Pending& pending) const {
    pending.stretch.end = history_.end();
    pending.lastLaunch = lastLaunch_;
    pending.endTime = now_;
}

void WindowRecorder::onStepEnd(const StepEdge& edge) {
    const RecordNumber end = history_.end();
    if (!hasStepped()) feed_.send({protocol::Command::Identify});
    for (Pending& pending : pending_) {
        if (pending.waitsFor != Pending::NextStep) continue;
        if (edge.done == done_) extend(pending);
        if (edge.isProvisional == 0) pending.waitsFor = Pending::Nothing;
    }
    if (edge.done == done_) return history_.withdraw(std::exchange(lastEnd_, end - 1));

    stepTime_ = hasStepped() ? now_ - lastEndTime_ : 0;
    done_ = edge.done;
    lastFailure_.reset();
    lastEnd_ = end - 1;
    lastEndTime_ = now_;
    const auto [firstStep, purposes] = windowsAround(done_ - 1, true);
    const auto first = beginnings_.lower_bound(firstStep);
    if (purposes == 0 || first == beginnings_.end()) return;
    const bool hasKernels = (purposes & StepWindow::kKernels) != 0;
    if (hasKernels && hasOtherRanks()) feed_.askForCollectives();
    pending_.push_back(
        {{.stepsDone = done_, .purposes = purposes},
         {first->second, end, first->first > options_.plan.firstStep || edge.isGiven != 0, hasKernels},
         now_,
         hasKernels ? lastLaunch_ : 0,
         edge.isProvisional != 0 ? Pending::NextStep : Pending::Nothing});
}

void WindowRecorder::onStepBegin(const StepEdge& edge) {
    isReady_ = true;
    if (edge.sources == protocol::Sources::None) return beginnings_.clear();
    beginnings_[edge.done] = history_.end() - 1;
    const std::int64_t needed =
        std::min(windowsAround(edge.done, false).first, edge.done - options_.keptSteps);
    beginnings_.erase(beginnings_.begin(), beginnings_.lower_bound(needed));
}

Stretch WindowRecorder::latestStretch() const {
    const RecordNumber end = history_.end();
    if (!options_.plan.neverPauses)
        return {beginnings_.empty() ? end : beginnings_.begin()->second, end, hasStepped()};
    const RecordNumber first =
        history_.startOfLast(options_.keptEvents > 0 ? options_.keptEvents : kMostKeptEvents);
    const auto step = beginnings_.lower_bound(done_ - options_.keptSteps);
    if (options_.keptSteps == 0 || step == beginnings_.end() || step->second < first) return {first, end};
    return {step->second, end, step->first > options_.plan.firstStep || options_.plan.stepsAreGiven};
}

void WindowRecorder::onOom() {
    if (!pending_.empty() && pending_.back().window.isFailure && pending_.back().window.stepsDone == done_) {
        extend(pending_.back());
    } else if (oomFiles_ < kMostOomFiles) {
        ++oomFiles_;
        addFailure(false);
    } else {
        lastFailure_.reset();
    }
}

void WindowRecorder::onThreadDump(const protocol::ThreadDump& dump) {
    // A job that is starting pauses for long, and each file after the first needs a longer stall than the
    // last.
    constexpr Duration kShortestForAFile = 10 * kSecond, kBeforeFirstStep = 30 * kSecond;
    constexpr int kMostStallFiles = 64;
    if (dump.quiet < stallWritten_) longestStall_ = std::max(longestStall_, std::exchange(stallWritten_, 0));
    if (stallWritten_ > 0) stallWritten_ = dump.quiet;
    const Duration limit =
        std::max({dump.usualStep != kUnknown ? stallLimitFor(dump.usualStep) : kBeforeFirstStep,
                  kShortestForAFile, std::min(2 * longestStall_, kLatestStall)});
    if (stallWritten_ > 0 || dump.quiet < limit || stallFiles_ == kMostStallFiles) return;
    ++stallFiles_;
    stallWritten_ = dump.quiet;
    feed_.askForCollectives();
    const Stretch stretch = latestStretch();
    pending_.push_back({{.stepsDone = done_, .isStall = true},
                        {std::min(stretch.first, history_.end() - 1), history_.end(),
                         stretch.startsWithStep && !isBetweenWindows(), false},
                        now_});
}

void WindowRecorder::onEnd(bool dependsOnExitStatus) {
    // An OOM and the exit that it leads to are one failure.
    constexpr Duration kFromOomToExit = 3 * kSecond;
    if (!lastFailure_ || now_ - *lastFailure_ > kFromOomToExit) addFailure(dependsOnExitStatus);
    hasEnded_ = true;
}

void WindowRecorder::addFailure(bool dependsOnExitStatus) {
    const Stretch stretch = latestStretch();
    if (stretch.first >= stretch.end) return;
    lastFailure_ = now_;
    pending_.push_back({{.stepsDone = done_, .isFailure = true},
                        stretch,
                        now_,
                        lastLaunch_,
                        dependsOnExitStatus ? Pending::ExitStatus : Pending::Nothing});
}

// The GPU runs behind the CPU, and CUPTI keeps finished work in a buffer with any that is not.
bool WindowRecorder::hasAllKernels(Pending& pending) {
    // A forced flush costs unfinished kernels their times, so it is the last resort.
    constexpr Duration kLongestSilence = 10 * kSecond;
    const Duration silence = now_ - pending.lastNews;
    if (!pending.stretch.hasKernels || gpuCompleteBefore_ >= pending.endTime)
        return silence >= waitForLateKernels(lastWork_ >= pending.lastLaunch);
    if (silence >= kLongestSilence && !std::exchange(pending.hasForcedFlush, true))
        feed_.send({protocol::Command::FlushKernels});
    return silence >= 2 * kLongestSilence;
}

void WindowRecorder::release(bool isOver) {
    const std::size_t released = pending_.remove_if([&](Pending& pending) {
        if (pending.window.isStall) {
            // The kernels of a job that is stuck never come, and one that is stopped sends nothing at all.
            if (!isOver && feed_.awaitsCollectives()) return false;
            extend(pending);
            pending.stretch.hasKernels = true;
        } else if (!isOver && (pending.waitsFor != Pending::Nothing || !hasAllKernels(pending) ||
                               feed_.awaitsCensus() || feed_.awaitsCollectives())) {
            return false;
        }
        pending.window.rank = rank_.value_or(0);
        pending.window.excerpt = history_.excerpt(pending.stretch);
        finished_.push_back(std::move(pending.window));
        return true;
    });
    if (released > 0 && pending_.empty()) feed_.send({protocol::Command::StopKernels});

    RecordNumber needed = latestStretch().first;
    if (!beginnings_.empty() && windowsAround(done_, false).second != 0)
        needed = std::min(needed, beginnings_.begin()->second);
    for (const Pending& pending : pending_) needed = std::min(needed, pending.stretch.first);
    history_.forgetBefore(needed);
}

bool WindowRecorder::pump() {
    const bool isOpen = feed_.pump(0);
    release(false);
    return isOpen;
}

void WindowRecorder::finish(bool hasFailed) {
    feed_.finish();
    const auto isConditional = [](const Pending& pending) { return pending.waitsFor == Pending::ExitStatus; };
    if (!hasFailed || hasExitedWell_) {
        pending_.remove_if(isConditional);
    } else if (options_.plan.neverPauses && !hasEnded_) {
        onEnd(false);
    }
    release(true);
}

void WindowRecorder::recordOnDemand(protocol::Steps steps) const {
    feed_.send({.verb = protocol::Command::RecordSteps, .plan = {.onDemand = steps}});
}

} // namespace vramscope
