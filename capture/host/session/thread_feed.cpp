#include "capture/host/session/thread_feed.h"

#include "capture/protocol/packed_notice.h"
#include "core/torch/stalls.h"

namespace vramscope {
namespace {

/// It is prime, so that it does not keep time with a loop that sleeps for a round number.
constexpr std::chrono::milliseconds kSamplePeriod{11};
constexpr Duration kWorkerSearchGap = 250 * kMillisecond;
/// Sampling takes at most this share of a core, however many threads and workers there are.
constexpr int kSamplesInOneOf = 40;
/// A recording that keeps everything is sampled less often once it is older than this many periods.
constexpr int kSamplesAtFullRate = 60'000;
constexpr Duration kQuietAfter = kSecond, kCollectivesGap = 5 * kSecond, kWaitForCollectives = 2 * kSecond;

} // namespace

ThreadFeed::ThreadFeed(AgentLink& link, CaptureLevel level, const protocol::Plan& plan)
    : link_(link),
      takesSamples_(level != CaptureLevel::Memory),
      hasWindows_(plan.hasWindows),
      hasBudget_(plan.hasBudget()),
      sampler_(link.process(), [&link](pid_t pid) { return link.borrowMemory(pid); }),
      task_(std::in_place, kSamplePeriod, [this] { tick(); }) {}

void ThreadFeed::tick() {
    const std::int64_t now = protocol::now();
    const bool isSampling = takesSamples_ && (!isPaused_ || now > lateFrom_);
    const bool dumps = wantsDump_.exchange(false);
    if (dumps || now >= nextSearch_) {
        if (dumps || isSampling || !sampler_.hasStacks()) sampler_.findWorkers();
        if (isPaused_ && sampler_.movesThroughModules()) lastMove_ = now;
        nextSearch_ = now + std::max(kWorkerSearchGap, 4 * kSamplesInOneOf * (protocol::now() - now));
        // The first look also reads symbol tables, and the agent may only just have lent the memory.
        if (now - start_ < kSecond) nextSearch_ = now + kWorkerSearchGap / 2;
    }
    if (!isSampling) sampler_.pauseSampling();
    if (isSampling && now >= nextSample_) {
        const Duration spacing = hasWindows_ ? 0 : (now - start_) / kSamplesAtFullRate;
        const std::int64_t before = protocol::now(CLOCK_THREAD_CPUTIME_ID);
        sampler_.sample(std::max(kSecond / 4, 100 * spacing));
        nextSample_ =
            now + std::max(spacing, kSamplesInOneOf * (protocol::now(CLOCK_THREAD_CPUTIME_ID) - before));
    }
    if (dumps) sampler_.dump();
    queueNotes();
}

void ThreadFeed::queueNotes() {
    const std::lock_guard lock(mutex_);
    std::ranges::move(sampler_.takeNotes(), std::back_inserter(notes_));
}

void ThreadFeed::observe(const protocol::Record& record) {
    progress_.observe(record);
    if (const auto part = record.as<protocol::CollectiveLog>(); part && part->total == 0)
        collectivesDeadline_ = 0;
}

void ThreadFeed::deliver(const Sink& sink, bool isUpToDate) {
    isPaused_ = progress_.isPaused();
    if (hasBudget_) lateFrom_ = isUpToDate ? progress_.stepIsLateFrom() : kNever;
    progress_.noteProgress(lastMove_);
    std::unique_lock lock(mutex_);
    const std::vector<ThreadSampler::Note> notes = std::exchange(notes_, {});
    lock.unlock();
    for (const auto& [kind, body] : notes) {
        const protocol::Record record{kind, 0, 0, body};
        if (auto dump = record.as<protocol::ThreadDump>()) {
            dump->quiet = isUpToDate ? progress_.quietAt(dump->time) : 0;
            dump->usualStep = progress_.usualStep();
            // A job that is stopped sends no heartbeat, so a quiet one's dumps keep the clock going.
            sink({kind, 0, dump->quiet >= kQuietAfter ? dump->time : 0, protocol::bytesOf(*dump)});
            continue;
        }
        if (const auto thread = record.as<protocol::ThreadState>(); thread && thread->worker == 0) {
            if (thread->isMain == 0 && thread->stack != 0)
                needsNames_ |= namedThreads_.insert(thread->thread).second;
            if (static_cast<LoopKind>(thread->loop) == LoopKind::Trains)
                progress_.noteTrainer(thread->thread);
        }
        sink(record);
    }
    if (isUpToDate && task_) scheduleRequests(protocol::now());
}

// All of these come ever more seldom, so that a long recording or a long wait stays small.
void ThreadFeed::scheduleRequests(std::int64_t now) {
    const Duration quiet = progress_.quietAt(now), age = now - start_;
    // Between windows, a step shows no progress until it ends.
    const Duration quietAfter = progress_.isPaused() && !hasBudget_
                                    ? stallLimitFor(progress_.usualStep()) - kQuietAfter
                                    : kQuietAfter;
    const bool isQuiet = quiet >= quietAfter, isWatched = takesSamples_ && !progress_.isPaused();
    // Over weeks, the short waits of a slow job would fill the file.
    const Duration leastGap = hasBudget_ && quiet < stallLimitFor(progress_.usualStep()) ? age / 1000 : 0;
    const Duration dumpGap =
        isQuiet ? std::max({kSecond / 2, quiet / 10, leastGap}) : std::max(kSecond, age / 100);
    if ((isQuiet || isWatched) && now - lastDump_ >= dumpGap) {
        lastDump_ = now;
        wantsDump_ = true;
    }
    const bool hasNoneOfThisWait = lastCollectives_ <= now - quiet;
    if ((isQuiet && hasNoneOfThisWait && now - lastCollectives_ >= std::max(kQuietAfter, leastGap)) ||
        (isWatched && !isQuiet && !hasWindows_ &&
         now - lastCollectives_ >= std::max(kCollectivesGap, age / 10)))
        askForCollectives();
    if (needsNames_ && now - lastNaming_ >= std::max(kSecond, age / 10)) {
        link_.send({protocol::Command::NameThreads});
        lastNaming_ = now;
        needsNames_ = false;
    }
}

void ThreadFeed::askForCollectives() {
    lastCollectives_ = protocol::now();
    if (!hasProcessGroup(link_.process().pid)) return;
    link_.send({protocol::Command::SendCollectives});
    collectivesDeadline_ = lastCollectives_ + kWaitForCollectives;
}

void ThreadFeed::finish(const Sink& sink, bool jobRuns) {
    if (!task_) return;
    task_.reset();
    sampler_.pauseSampling();
    if (jobRuns && takesSamples_ && (hasBudget_ || !progress_.isPaused())) {
        sampler_.findWorkers();
        sampler_.dump();
        if (!sampler_.hasStacks() && link_.process().isPython)
            sink({protocol::Kind::Notice, 0, 0,
                  protocol::noticeBody(protocol::Notice::Threads, {"threads_unread"})});
    }
    queueNotes();
    deliver(sink, true);
    if (needsNames_) link_.send({protocol::Command::NameThreads});
}

} // namespace vramscope
