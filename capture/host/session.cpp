#include "capture/host/session.h"

#include "capture/host/attach.h"
#include "capture/host/launch.h"
#include "capture/host/live_file.h"
#include "capture/host/receiver.h"
#include "capture/host/step_limit.h"
#include "core/analysis/overview.h"
#include "core/analysis/steps.h"
#include "core/base/text.h"
#include "core/ingest/crop.h"

namespace vramscope {
namespace {

using namespace std::chrono_literals;

constexpr auto kPublishPeriod = 40ms;
constexpr auto kFilePeriod = 500ms;

bool descendsFrom(pid_t pid, pid_t ancestor) {
    for (auto process = inspectProcess(pid); process; process = inspectProcess(process->parent)) {
        if (process->parent == ancestor) return true;
    }
    return false;
}

/// A launcher such as torchrun imports PyTorch too, but makes no tensors to speak of.
bool hasDoneWork(const Recording& recording) {
    constexpr std::int64_t kMoreThanAnImport = 64 << 10;
    const auto device = mainDevice(recording);
    return !recording.modules.empty() || !recording.gpuWork.empty() ||
           (device && (*device != kCpu || recording.memory.at(kCpu).peak.allocated > kMoreThanAnImport));
}

} // namespace

CaptureSession::CaptureSession(const CaptureOptions& options)
    : options_(options), file_(std::make_unique<LiveFile>(options.outputPath)) {}

CaptureSession::~CaptureSession() = default;

std::unique_ptr<CaptureSession> CaptureSession::attach(pid_t pid, const CaptureOptions& options,
                                                       const std::vector<std::string>& elevate) {
    const ProcessInfo process = requireAttachable(pid);
    std::unique_ptr<CaptureSession> session(new CaptureSession(options));
    session->receiveFrom(connectToAgent(process, elevate));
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

bool CaptureSession::receiveFrom(UniqueFd socket) {
    if (!socket) return false;
    receiver_ = std::make_unique<Receiver>(std::move(socket), options_.level, options_.ringBytes);
    return true;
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
    const PeriodicTask writer(kFilePeriod, [this] {
        if (const RecordingPtr latest = recording()) file_->append(*latest);
    });
    auto nextPublication = std::chrono::steady_clock::now();
    while (!stop.stop_requested()) {
        if (!receiver_ && !receiveFrom(launch_->waitForAgent(stop))) {
            return stop.stop_requested() ? State::Detached : State::JobEnded;
        }
        if (!receiver_->pump()) {
            if (!launch_ || state_ == State::Live) return State::JobEnded;
            // A script may run a short Python check before its job, and a job may exec itself.
            receiver_->finish();
            if (hasDoneWork(receiver_->builder().store().current()) ||
                !receiveFrom(launch_->waitForAgent(stop))) {
                return State::JobEnded;
            }
        }
        if (launch_) answerOtherProcesses();
        if (!receiver_->hasStarted() || std::chrono::steady_clock::now() < nextPublication) continue;
        nextPublication = std::chrono::steady_clock::now() + kPublishPeriod;
        // Until then another process may turn out to be the job, and what is published cannot be taken back.
        if (!launch_ || state_ == State::Live || hasDoneWork(receiver_->builder().store().current()))
            publish();
        if (reachedLimit()) break;
    }
    return State::Detached;
}

void CaptureSession::answerOtherProcesses() {
    UniqueFd socket = launch_->takeCaller();
    if (!socket) return;
    const pid_t pid = protocol::peerOf(socket.get()).pid;
    if (state_ == State::Waiting && descendsFrom(pid, receiver_->pid())) {
        receiveFrom(std::move(socket));
    } else if (!descendsFrom(pid, receiver_->pid()) &&
               otherProcesses_.size() < 200) { // Not a data loader's worker.
        otherProcesses_ += " " + std::to_string(pid);
        receiver_->builder().setNotice(
            "other_processes",
            "Only one process of the command is recorded. Others that loaded PyTorch or CUDA:" +
                otherProcesses_ + ".");
    }
}

bool CaptureSession::reachedLimit() const {
    const Recording& recording = receiver_->builder().store().current();
    return (options_.duration && recording.range.duration() >= *options_.duration) ||
           (options_.steps && holdsSettledSteps(recording, *options_.steps, receiver_->jobHasOptimizer()));
}

void CaptureSession::publish() {
    RecordingPtr snapshot = receiver_->builder().store().snapshot();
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
