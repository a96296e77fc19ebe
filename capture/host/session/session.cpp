#include "capture/host/session/session.h"

#include "capture/host/session/attach.h"
#include "capture/host/session/live_file.h"
#include "capture/host/session/process_chooser.h"
#include "core/analysis/query/steps.h"
#include "core/base/budget.h"
#include "core/base/error.h"
#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/ingest/crop.h"

namespace vramscope {
namespace {

using namespace std::chrono_literals;

constexpr auto kPublishPeriod = 40ms;
constexpr auto kFilePeriod = 500ms;
constexpr auto kStreamPeriod = 100ms;

std::vector<Notice> noticeIfEmpty(const Recording& recording) {
    const auto hasChanged = [](const auto& entry) {
        const auto& events = entry.second.events;
        return !events.empty() && events.back().time > 0;
    };
    if (!recording.slices.empty() || !recording.gpuWork.empty() ||
        std::ranges::any_of(recording.memory, hasChanged))
        return {};
    return {Notice("nothing_happened")};
}

} // namespace

CaptureSession::CaptureSession(const CaptureOptions& options)
    : options_(options), file_(std::make_unique<LiveFile>(options.outputPath, options.requested)) {}

CaptureSession::~CaptureSession() = default;

std::unique_ptr<CaptureSession> CaptureSession::attach(pid_t pid, const CaptureOptions& options,
                                                       const std::vector<std::string>& elevate) {
    return attach(requireAttachable(pid), options, elevate);
}

std::unique_ptr<CaptureSession> CaptureSession::attach(const ProcessInfo& process,
                                                       const CaptureOptions& options,
                                                       const std::vector<std::string>& elevate) {
    std::unique_ptr<CaptureSession> session(new CaptureSession(options));
    auto receiver = std::make_unique<Receiver>(connectToAgent(process, elevate), options);
    if (options.finalizesCupti) receiver->feed().finalizeCuptiAtDetach();
    session->source_ = std::move(receiver);
    session->start();
    return session;
}

std::unique_ptr<CaptureSession> CaptureSession::launch(const Command& command,
                                                       const CaptureOptions& options) {
    std::unique_ptr<CaptureSession> session(new CaptureSession(options));
    session->launch_ = std::make_unique<Launch>(command);
    session->chooser_ = std::make_unique<ProcessChooser>(*session->launch_, options);
    session->start();
    return session;
}

std::unique_ptr<CaptureSession> CaptureSession::adopt(std::unique_ptr<LiveSource> source,
                                                      const CaptureOptions& options) {
    std::unique_ptr<CaptureSession> session(new CaptureSession(options));
    session->source_ = std::move(source);
    session->start();
    return session;
}

void CaptureSession::start() {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void CaptureSession::run(const std::stop_token& stop) {
    State outcome = State::JobEnded;
    try {
        outcome = receive(stop);
        if (source_) complete();
    } catch (const std::exception& error) {
        const std::lock_guard lock(mutex_);
        failure_ = failureText(error);
    }
    source_.reset();
    if (launch_) launch_->stopListening();
    state_ = outcome;
}

CaptureSession::State CaptureSession::receive(const std::stop_token& stop) {
    for (bool isOver = !launch_; !isOver && !source_;) {
        isOver = stop.stop_requested() || launch_->job().poll();
        source_ = chooser_->next(isOver);
    }
    if (source_) {
        source_->store().pageFrom(file_->archive(), budget::keptOfCapture());
        source_->store().setLive(true);
    }
    const PeriodicTask writer(options_.isStream ? kStreamPeriod : kFilePeriod, [this] {
        if (const RecordingPtr latest = recording()) file_->append(*latest, options_.isStream);
    });
    auto nextPublication = std::chrono::steady_clock::now();
    while (!stop.stop_requested()) {
        if (!source_ || !source_->pump(5)) return State::JobEnded;
        if (chooser_) chooser_->refuseCallers();
        if (!source_->hasStarted() || std::chrono::steady_clock::now() < nextPublication) continue;
        nextPublication = std::chrono::steady_clock::now() + kPublishPeriod;
        if (const CensusReason reason = wantedCensus_.exchange(CensusReason::Count);
            reason != CensusReason::Count)
            source_->askForCensus(reason);
        const bool isFull = noticeIfFull();
        publish();
        if (isFull || reachedLimit()) break;
    }
    return State::Detached;
}

bool CaptureSession::reachedLimit() const {
    return (options_.duration && source_->store().current().range.duration() >= *options_.duration) ||
           (options_.steps && source_->holdsSteps(*options_.steps));
}

bool CaptureSession::noticeIfFull() {
    // Records keep arriving until the agent has detached, and they need rows too.
    constexpr std::size_t kRoomForTheRest = 100'000'000;
    const Recording& recording = source_->store().current();
    const bool isFull = recording.eventCount() > Store::kMaxRows - kRoomForTheRest;
    if (!isFull && (recording.eventCount() <= budget::eventsAtOnce() || file_->problem().empty()))
        return false;
    source_->store().metadata().setNotice("full",
                                          {isFull ? Notice("full_of_events") : Notice("full_without_file")});
    return true;
}

void CaptureSession::publish() {
    Store& store = source_->store();
    if (chooser_) store.metadata().setNotice("other_processes", chooser_->noticeOnOthers(store.current()));
    RecordingPtr snapshot = store.snapshot();
    const std::lock_guard lock(mutex_);
    published_ = std::move(snapshot);
    state_ = State::Live;
}

void CaptureSession::complete() {
    source_->finish();
    Store& store = source_->store();
    store.setLive(false);
    const auto steps = options_.steps ? firstWholeSteps(store.current(), *options_.steps) : std::nullopt;
    if (options_.steps && !steps)
        store.metadata().setNotice("steps",
                                   {{"too_few_steps", {static_cast<std::int64_t>(*options_.steps)}}});
    store.metadata().setNotice(notice::kEmpty, noticeIfEmpty(store.current()));
    publish();
    file_->close(*recording());
    if (!steps || options_.isStream) return;
    const bool isOurs = file_->ownsPath();

    const RecordingPtr cropped = crop(*recording(), *steps, LaterCensuses::MoveToEnd);
    {
        const std::lock_guard lock(mutex_);
        published_ = cropped;
    }
    auto file =
        std::make_unique<LiveFile>(file_->path(), isOurs ? std::nullopt : std::optional(options_.requested));
    file->close(*cropped);
    const std::lock_guard lock(mutex_);
    file_ = std::move(file);
}

RecordingPtr CaptureSession::recording() const {
    const std::lock_guard lock(mutex_);
    return published_;
}

std::string CaptureSession::filePath() const {
    const std::lock_guard lock(mutex_);
    return file_->path();
}

void CaptureSession::moveFile(const std::string& path) {
    const std::lock_guard lock(mutex_);
    file_->moveTo(path);
}

bool CaptureSession::ownsFilePath() const {
    const std::lock_guard lock(mutex_);
    return file_->ownsPath();
}

std::size_t CaptureSession::fileBytes() const {
    const std::lock_guard lock(mutex_);
    return file_->bytes();
}

std::string CaptureSession::fileProblem() const {
    const std::lock_guard lock(mutex_);
    return file_->problem();
}

std::string CaptureSession::failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
}

ChildProcess* CaptureSession::job() const {
    return launch_ ? &launch_->job() : nullptr;
}

} // namespace vramscope
