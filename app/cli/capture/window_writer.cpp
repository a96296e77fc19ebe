#include "app/cli/capture/window_writer.h"

#include <filesystem>

#include "app/cli/capture/files.h"
#include "app/cli/terminal/console.h"
#include "core/analysis/hangs/job_hang.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/present/words/why_missing.h"

namespace vramscope::cli {
namespace {

std::string folderOf(const StepWindow& window) {
    return "iteration_" + std::to_string(window.stepsDone) +
           (window.isFailure ? "_exit"
            : window.isStall ? "_stall"
                             : "");
}

/// A rank that seems idle may be the one that the others wait for.
bool isWorthKeeping(const Recording& stall) {
    const std::optional<Standing> standing = standingOf(stall);
    return standing && (standing->worldSize > 1 || hangOf({&*standing}));
}

} // namespace

WindowWriter::WindowWriter(Destination& destination, const CaptureRequest& request)
    : destination_(destination),
      request_(request),
      queue_(std::min(usableCores() / 4, 4U), WorkerPool::Priority::Low) {}

void WindowWriter::add(StepWindow window) {
    // With a slow disk the queue would grow without end, and take memory that the job needs.
    constexpr std::size_t kMostWaitingBytes = std::size_t{1} << 30;
    if (waitingBytes_ > kMostWaitingBytes && !window.isFailure && !window.isStall) {
        anyFailed_ = true;
        return say("left out " + folderOf(window) + " of rank " + std::to_string(window.rank) +
                   ", because windows come faster than they can be written. Raise --every.");
    }
    const std::size_t bytes = window.excerpt.bytes();
    waitingBytes_ += bytes;
    // The number keeps files apart after a second failure in one step, or when torchrun starts a rank again.
    const int number = ++timesWritten_[{folderOf(window), window.rank}];
    queue_.run([this, bytes, number, window = std::move(window)]() mutable {
        try {
            write(window, number);
        } catch (const std::exception& error) {
            anyFailed_ = true;
            say(failureText(error) + " The job runs on.");
        }
        waitingBytes_ -= bytes;
    });
}

void WindowWriter::write(StepWindow& window, int number) {
    const RecordingPtr recording = window.excerpt.build();
    if (window.isStall && !isWorthKeeping(*recording)) return;
    const std::string folder = std::filesystem::path(destination_.localPath()) / folderOf(window);
    const std::string wanted = folder + "/rank" + std::to_string(window.rank) +
                               (number > 1 ? "_" + std::to_string(number) : "") + ".vrs";
    const std::string path = saveRecording(*recording, wanted, request_.capture.requested);
    destination_.deliver(path, remarkOn(*recording));
    if (recording->metadata.lacksSomeKernels()) note(whyMissing(*recording, Lack::Kernels));
    if (recording->droppedEvents > 0)
        note("it lacks " + formatCount(recording->droppedEvents, "dropped event") + ".");

    if (window.isStall)
        return say("rank " + std::to_string(window.rank) + " makes no progress. `vramscope diagnose " +
                   request_.capture.outputPath + "` says where it stands, and for whom it waits.");
    std::set<Extra> extras = request_.extras;
    std::erase_if(extras, [&window](Extra extra) {
        const unsigned purpose = extra == Extra::Snapshot ? StepWindow::kMemory : StepWindow::kKernels;
        return extra != Extra::Html && (window.purposes & purpose) == 0;
    });
    if (!writeExtras(*recording, path, extras, destination_)) anyFailed_ = true;
}

bool WindowWriter::finish() {
    queue_.finish();
    return !anyFailed_;
}

} // namespace vramscope::cli
