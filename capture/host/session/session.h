#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "capture/host/process/child_process.h"
#include "capture/host/session/capture_options.h"
#include "core/store/recording.h"

namespace vramscope {

class Launch;
class LiveFile;
class LiveSource;
class ProcessChooser;

/// One capture, running on threads of its own. Every function may be called from any thread.
class CaptureSession {
public:
    enum class State { Waiting, Live, Detached, JobEnded };

    /// All throw Error, and leave a file at the output path as it was.
    /// `elevate` goes before the injector's command, as in {"pkexec"}.
    static std::unique_ptr<CaptureSession> attach(pid_t pid, const CaptureOptions& options,
                                                  const std::vector<std::string>& elevate = {});
    static std::unique_ptr<CaptureSession> attach(const ProcessInfo& process, const CaptureOptions& options,
                                                  const std::vector<std::string>& elevate = {});
    /// Records one of the command's processes.
    static std::unique_ptr<CaptureSession> launch(const Command& command, const CaptureOptions& options);
    /// Goes on with a capture that has begun.
    static std::unique_ptr<CaptureSession> adopt(std::unique_ptr<LiveSource> source,
                                                 const CaptureOptions& options);
    /// Detaches. A launched job runs on.
    ~CaptureSession();

    State state() const { return state_; }
    bool isFinished() const { return state() == State::Detached || state() == State::JobEnded; }
    /// Null until the job has been reached.
    RecordingPtr recording() const;
    void requestDetach() { thread_.request_stop(); }
    /// It is taken once the job has been reached, unless censuses are off.
    void requestCensus(CensusReason reason) { wantedCensus_ = reason; }

    std::string filePath() const;
    /// May be called only after the session has finished.
    void moveFile(const std::string& path);
    bool ownsFilePath() const;
    std::size_t fileBytes() const;
    /// Why the file does not hold the whole recording, or nothing.
    std::string fileProblem() const;
    /// What ended the capture early, or nothing.
    std::string failure() const;
    /// The launched job, or null for an attach. Poll it only after the session has finished.
    ChildProcess* job() const;

private:
    explicit CaptureSession(const CaptureOptions& options);

    void start();
    void run(const std::stop_token& stop);
    State receive(const std::stop_token& stop);

    bool reachedLimit() const;
    bool noticeIfFull();
    void publish();
    void complete();

    CaptureOptions options_;
    std::unique_ptr<LiveFile> file_;
    std::unique_ptr<Launch> launch_;
    std::unique_ptr<ProcessChooser> chooser_;
    std::unique_ptr<LiveSource> source_;

    std::atomic<State> state_ = State::Waiting;
    std::atomic<CensusReason> wantedCensus_ = CensusReason::Count; // That is none.

    mutable std::mutex mutex_;
    RecordingPtr published_;
    std::string failure_;

    std::jthread thread_; // Last, so that it stops first.
};

} // namespace vramscope
