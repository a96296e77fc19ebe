#include "app/cli/capture/commands.h"

#include <poll.h>

#include <filesystem>
#include <iostream>

#include "app/cli/capture/files.h"
#include "app/cli/capture/modes.h"
#include "app/cli/capture/signals.h"
#include "app/cli/terminal/console.h"
#include "capture/host/session/attach.h"
#include "capture/host/session/rank_questions.h"
#include "core/base/error.h"

namespace vramscope::cli {
namespace {

void requireOutput(const CaptureRequest& request, const Destination& destination) {
    request.hasWindows() ? requireFolder(destination.localPath()) : requireWholeOutput(destination);
    const std::string folder = std::filesystem::path(request.triggerFile).parent_path();
    if (!folder.empty() && access(folder.c_str(), X_OK) != 0)
        throw Error("Cannot watch " + request.triggerFile + ": " + describeErrno(errno) +
                    ". Create its folder.");
}

/// The files are safe on this machine by now, so a signal may end the wait.
bool waitForUploads(Destination& destination) {
    if (destination.isRemote()) signals::restoreDefaults();
    return destination.finish();
}

/// Keeps the processes whose ranks were asked for. Throws Error if there are none.
std::vector<ProcessInfo> chosenOf(std::vector<ProcessInfo> processes, const CaptureRequest& request) {
    const ProcessInfo& first = processes.front();
    if (request.worldSize || first.worldSize || !first.rank)
        request.ranks.requireWithin(request.worldSize.value_or(first.worldSize.value_or(1)));
    std::erase_if(processes, [&request](const ProcessInfo& process) {
        return !request.ranks.contains(request.windows.rank.value_or(process.rank.value_or(0)));
    });
    if (processes.empty()) throw Error("None of the chosen ranks runs there.");
    for (const ProcessInfo& process : processes) requireAttachable(process.pid);
    return processes;
}

} // namespace

void RankCheck::look(const Launch& launch, const RankChoice& ranks) {
    if (launch.ranks().empty() || std::exchange(isDone_, true)) return;
    try {
        ranks.requireWithin(launch.ranks().front().worldSize.value_or(INT64_MAX), " The job runs on.");
    } catch (const Error& error) {
        say(error.what());
    }
}

void sayNothingWasRecorded(const CaptureRequest& request) {
    say(request.ranks.highest() >= 0
            ? "nothing was recorded, because none of the chosen ranks ran here."
            : "nothing was recorded, because the command never loaded PyTorch or used CUDA.");
}

int attach(const std::string& host, pid_t pid, const CaptureRequest& request) {
    signals::handleForAttach(request.triggerSignal);
    if (!host.empty() && (request.hasWindows() || request.ranks.highest() >= 0))
        throw Error("Windows and ranks are recorded on the job's own machine. Run this command there.");
    if (!host.empty() && request.capture.finalizesCupti)
        throw Error("--finalize-cupti works on the job's own machine. Run this command there.");
    Destination destination(request.capture.outputPath, request.printsJson);
    requireOutput(request, destination);
    const auto statusOf = [&destination](bool isWhole) {
        return waitForUploads(destination) && isWhole ? kDone : kFailed;
    };
    if (!host.empty()) return statusOf(attachWhole(Remote{host, true}, pid, request, destination));

    // A job that starts its own recorder, as the Python package does, wants itself recorded and not its
    // children.
    std::vector<ProcessInfo> ranks = pid == getppid() ? std::vector<ProcessInfo>() : ranksStartedBy(pid);
    askForRanks(ranks);
    const std::vector<ProcessInfo> processes =
        chosenOf(ranks.empty() ? std::vector{requireAttachable(pid)} : ranks, request);
    const bool isWhole = request.hasWindows() ? recordWindows(nullptr, processes, request, destination)
                                              : attachWhole(processes, !ranks.empty(), request, destination);
    return statusOf(isWhole);
}

int record(const std::vector<std::string>& command, const CaptureRequest& request) {
    signals::handleForLaunch(request.triggerSignal);
    if (const auto worldSize = request.worldSize ? request.worldSize : worldSizeOf(command))
        request.ranks.requireWithin(
            *worldSize, request.worldSize ? "" : " If it starts more by itself, give --world-size.");
    Destination destination(request.capture.outputPath, request.printsJson);
    requireOutput(request, destination);
    Launch launch({command});
    signals::forwardTo(launch.job().pid());
    try {
        request.hasWindows() ? recordWindows(&launch, {}, request, destination)
                             : followWhole(launch, request, destination);
    } catch (const std::exception& error) {
        say(failureText(error) + " The job runs on.");
        launch.stopListening();
    }
    const int status = launch.job().wait();
    signals::forwardTo(0); // Its id may go to another process while we upload.
    waitForUploads(destination);
    return status;
}

int stream(pid_t pid, CaptureOptions options) {
    using Clock = std::chrono::steady_clock;
    signals::handleForAttach(0);
    options.outputPath = kStandardOutput;
    options.isStream = true;
    const auto session = CaptureSession::attach(firstRankOr(pid), options);
    Clock::time_point lastHeard = Clock::now();
    for (bool isListening = true; !session->isFinished();) {
        pollfd input{isListening ? STDIN_FILENO : -1, POLLIN, 0};
        if (std::array<char, 256> signs{}; poll(&input, 1, 20) == 1) {
            isListening = read(STDIN_FILENO, signs.data(), signs.size()) > 0;
            lastHeard = Clock::now();
            for (const char sign : signs) {
                if (sign == kDetachSign) session->requestDetach();
                const int reason = sign - kFirstCensusSign;
                if (reason >= 0 && reason < static_cast<int>(CensusReason::Count))
                    session->requestCensus(static_cast<CensusReason>(reason));
            }
        }
        // A write may be stuck for good. The agent detaches when its socket closes.
        if (Clock::now() > lastHeard + kLongestSilence) _exit(kFailed);
        if (!isListening || signals::interruption() != 0 || !session->fileProblem().empty())
            session->requestDetach();
    }
    if (!session->failure().empty()) throw Error(session->failure());
    return kDone;
}

int processes(const std::string& host) {
    for (const ProcessInfo& process : host.empty() ? listProcesses() : listProcessesOn({host, true}))
        std::cout << processLine(process) << '\n';
    return kDone;
}

} // namespace vramscope::cli
