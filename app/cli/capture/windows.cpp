#include <csignal>

#include "app/cli/capture/commands.h"
#include "app/cli/capture/modes.h"
#include "app/cli/capture/signals.h"
#include "app/cli/capture/window_writer.h"
#include "app/cli/terminal/console.h"
#include "capture/host/schedule/windowed_job.h"
#include "core/base/text.h"

namespace vramscope::cli {
namespace {

constexpr const char* kWhatCounts =
    " Windows count the steps of torch.optim optimizers, but not compiled ones."
    " Other jobs can call vramscope.step(), with --explicit-steps.";

/// A job may load data and compile for this long. After it, its steps are probably of a kind that does not
/// count.
constexpr Duration kLongForAFirstStep = 120 * kSecond;

std::string triggerFileOf(const CaptureRequest& request, const Destination& destination) {
    if (!request.triggerFile.empty() || destination.isRemote()) return request.triggerFile;
    return std::filesystem::path(destination.localPath()) / "trigger";
}

void sayWhyNoWindow(const WindowedJob& job, const CaptureRequest& request) {
    const protocol::Plan& plan = request.windows.plan;
    if (!job.stepsDone()) return sayNothingWasRecorded(request);
    if (plan.neverPauses && plan.main.every == 0) return inform("nothing failed, so nothing was written.");
    say("no window was complete after " + formatCount(*job.stepsDone() - plan.firstStep, "step") + "." +
        (*job.stepsDone() > plan.firstStep || plan.stepsAreGiven ? "" : kWhatCounts));
}

} // namespace

bool recordWindows(Launch* launch, const std::vector<ProcessInfo>& processes, const CaptureRequest& request,
                   Destination& destination) {
    WindowWriter writer(destination, request);
    WindowedJob job(request.capture.level, request.windows, request.ranks,
                    triggerFileOf(request, destination),
                    [&writer](StepWindow window) { writer.add(std::move(window)); });
    job.attach(processes);
    RankCheck rankCheck;
    std::optional<std::int64_t> start;
    bool hasWarned = false;
    const auto isOver = [&] {
        if (start && request.capture.duration && protocol::now() - *start >= *request.capture.duration)
            return true;
        if (launch != nullptr && !launch->job().poll()) return false;
        if (launch != nullptr) signals::forwardTo(0);
        // A job can leave its training running in the background, or only some helper.
        if (launch != nullptr && !job.isTraining()) return true;
        return job.isEmpty() || signals::interruption() != 0;
    };
    while (!isOver()) {
        if (launch == nullptr) {
            usleep(static_cast<useconds_t>(job.pauseMilliseconds()) * 1000);
        } else if (std::optional<Peer> peer = launch->takeCaller(job.pauseMilliseconds())) {
            job.follow(std::move(*peer));
        }
        if (launch != nullptr) rankCheck.look(*launch, request.ranks);
        if (signals::takeTrigger()) job.trigger();
        job.pump();
        const protocol::Plan& plan = request.windows.plan;
        if (start && protocol::now() - *start > kLongForAFirstStep && job.stepsDone() == plan.firstStep &&
            !plan.stepsAreGiven && !std::exchange(hasWarned, true))
            say(std::string("no step has been counted yet.") + kWhatCounts);
        if (start || !job.isReady()) continue;
        start = protocol::now();
        if (request.printsJson) printEvent("recording");
        inform("recording windows to " + request.capture.outputPath +
               (launch == nullptr ? " (Ctrl-C detaches)" : ""));
    }
    if (launch != nullptr) launch->stopListening();
    job.pump(); // Takes the last records of processes that have just ended.
    // A scheduler sends SIGTERM to us together with the job, so that signal counts as the job's failure.
    job.finish(signals::interruption() == SIGTERM && (launch == nullptr || launch->job().poll()));
    if (!writer.hasTakenAny()) sayWhyNoWindow(job, request);
    return writer.finish();
}

} // namespace vramscope::cli
