#include "capture/host/session.h"

#include "capture/host/attach.h"
#include "capture/host/launch.h"
#include "capture/host/live_file.h"
#include "capture/host/receiver.h"
#include "capture/host/step_limit.h"

#include "core/analysis/steps.h"
#include "core/base/text.h"
#include "core/ingest/crop.h"

namespace vramscope {
namespace {

using namespace std::chrono_literals;

constexpr auto kPublishPeriod = 40ms;
constexpr auto kFilePeriod = 500ms;

std::string noticeOnOtherProcesses(const Recording& recording, const std::vector<pid_t>& others) {
    constexpr std::size_t kListed = 8;
    // Beside a single process that trains, the others are launchers and data loaders.
    if (others.empty() || (!recording.steps().empty() && !recording.metadata.rank)) return {};
    std::string text = "Only one process of the command is recorded. Others that loaded PyTorch or CUDA:";
    for (std::size_t i = 0; i < std::min(kListed, others.size()); ++i)
        text += " " + std::to_string(others[i]);
    return text + (others.size() > kListed ? " and more." : ".");
}

} // namespace

CaptureSession::CaptureSession(const CaptureOptions& options)
    : options_(options), file_(std::make_unique<LiveFile>(options.outputPath)) {}

CaptureSession::~CaptureSession() = default;

std::unique_ptr<CaptureSession> CaptureSession::attach(pid_t pid, const CaptureOptions& options,
                                                       const std::vector<std::string>& elevate) {
    const ProcessInfo process = requireAttachable(pid);
    std::unique_ptr<CaptureSession> session(new CaptureSession(options));
    session->receiver_ = std::make_unique<Receiver>(connectToAgent(process, elevate), options.level);
    session->thread_ = std::jthread([self = session.get()](const std::stop_token& stop) { self->run(stop); });
    return session;
}

std::unique_ptr<CaptureSession> CaptureSession::launch(const Command& command,
                                                       const CaptureOptions& options) {
    std::unique_ptr<CaptureSession> session(new CaptureSession(options));
    session->launch_ = std::make_unique<Launch>(command);
    session->thread_ = std::jthread([self = session.get()](const std::stop_token& stop) { self->run(stop); });
    return session;
}

void CaptureSession::run(const std::stop_token& stop) {
    State outcome = State::JobEnded;
    try {
        outcome = receive(stop);
        if (receiver_) complete();
    } catch (const std::exception& error) {
        const std::lock_guard lock(mutex_);
        failure_ = error.what();
    }
    receiver_.reset();
    if (launch_) launch_->stopListening();
    state_ = outcome;
}

CaptureSession::State CaptureSession::receive(const std::stop_token& stop) {
    if (launch_) receiver_ = launch_->chooseProcess(options_.level, stop);
    const PeriodicTask writer(kFilePeriod, [this] {
        if (const RecordingPtr latest = recording()) file_->append(*latest);
    });
    auto nextPublication = std::chrono::steady_clock::now();
    while (!stop.stop_requested()) {
        if (!receiver_ || !receiver_->pump(5)) return State::JobEnded;
        if (launch_) launch_->refuseCallers();
        if (!receiver_->hasStarted() || std::chrono::steady_clock::now() < nextPublication) continue;
        nextPublication = std::chrono::steady_clock::now() + kPublishPeriod;
        publish();
        if (reachedLimit()) break;
    }
    return State::Detached;
}

bool CaptureSession::reachedLimit() const {
    const Recording& recording = receiver_->builder().store().current();
    return (options_.duration && recording.range.duration() >= *options_.duration) ||
           (options_.steps && holdsSettledSteps(recording, *options_.steps, receiver_->jobHasOptimizer()));
}

void CaptureSession::publish() {
    RecordingBuilder& builder = receiver_->builder();
    if (launch_)
        builder.setNotice("other_processes",
                          noticeOnOtherProcesses(builder.store().current(), launch_->others()));
    RecordingPtr snapshot = builder.store().snapshot();
    const std::lock_guard lock(mutex_);
    published_ = std::move(snapshot);
    state_ = State::Live;
}

void CaptureSession::complete() {
    receiver_->finish();
    RecordingBuilder& builder = receiver_->builder();
    const auto steps =
        options_.steps ? firstWholeSteps(builder.store().current(), *options_.steps) : std::nullopt;
    if (options_.steps && !steps) {
        builder.setNotice("steps", "The capture ended before the job had done " +
                                       formatCount(static_cast<std::int64_t>(*options_.steps), "whole step") +
                                       ", so all of it was kept.");
    }
    publish();
    file_->close(*recording());
    if (!steps) return;

    const RecordingPtr cropped = crop(*recording(), *steps);
    auto file = std::make_unique<LiveFile>(options_.outputPath);
    file->close(*cropped);
    const std::lock_guard lock(mutex_);
    published_ = cropped;
    file_ = std::move(file);
}

RecordingPtr CaptureSession::recording() const {
    const std::lock_guard lock(mutex_);
    return published_;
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
