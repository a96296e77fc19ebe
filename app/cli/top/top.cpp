#include "app/cli/top/top.h"

#include <fmt/core.h>

#include "app/cli/capture/files.h"
#include "app/cli/capture/scratch_folder.h"
#include "app/cli/capture/signals.h"
#include "app/cli/terminal/console.h"
#include "app/cli/top/job_list.h"
#include "app/cli/top/job_view.h"
#include "app/cli/top/terminal.h"
#include "capture/host/process/ranks.h"
#include "capture/host/remote/remote.h"
#include "capture/host/session/session.h"
#include "core/base/worker_pool.h"

namespace vramscope::cli::top {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kFramePeriod = 200ms;

template <class Result>
bool isReady(const std::future<Result>& future) {
    return future.valid() && future.wait_for(0s) == std::future_status::ready;
}

bool mustEnd() {
    return signals::interruption() != 0 || Terminal::hasHungUp();
}

/// One attach, from its first screen to its detach.
class Visit {
public:
    enum class Outcome { Back, Quit };

    /// Throws Error.
    Visit(const std::string& host, pid_t pid, CaptureOptions options)
        : takesCensuses_(options.takesCensuses) {
        options.outputPath = scratch_.path() + "top.vrs";
        // Nobody would see a last census, and we know better than the session which leaks lack an owner.
        options.takesLastCensus = options.watchesForLeaks = false;
        session_ = host.empty()
                       ? CaptureSession::attach(firstRankOr(pid), options)
                       : CaptureSession::adopt(
                             std::make_unique<RemoteReceiver>(Remote{host, true}, pid, options), options);
        session_->requestCensus(CensusReason::Attach);
    }
    ~Visit() { cancelled_.cancel(); }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    /// The paths of the recordings that it saves are added to `saved`.
    Outcome show(const Terminal& terminal, bool hasList, std::vector<std::string>& saved) {
        std::optional<Outcome> outcome;
        while (!outcome || !session_->isFinished() || saving_.valid()) {
            if (outcome) session_->requestDetach();
            const RecordingPtr recording = session_->recording();
            if (recording) keepUp(recording, saved);
            view_.state = outcome                                                ? "detaching"
                          : !session_->isFinished()                              ? "live"
                          : session_->state() == CaptureSession::State::JobEnded ? "job has ended"
                                                                                 : "detached";
            if (const std::string failure = session_->failure() + session_->fileProblem();
                !failure.empty() && !std::exchange(hasFailed_, true))
                view_.message = failure;
            terminal.show(
                recording ? view_.lines(*recording, answers_, Terminal::size())
                          : Lines{{session_->isFinished() ? "The job has gone. " + view_.message + " q quits."
                                                          : "Attaching…"}});
            if (mustEnd()) outcome = Outcome::Quit;
            const int key =
                outcome ? (std::this_thread::sleep_for(20ms), kNoKey) : Terminal::waitForKey(kFramePeriod);
            if (key == 'q') outcome = Outcome::Quit;
            if (key == kEscape && view_.page == Page::Overview && hasList) outcome = Outcome::Back;
            if (key != kNoKey && recording) obey(key, recording);
        }
        return *outcome;
    }

private:
    void keepUp(const RecordingPtr& recording, std::vector<std::string>& saved) {
        // Answers take at most this share of a core, which the job may need.
        constexpr int kBusyOneIn = 5;
        try {
            if (isReady(saving_)) view_.message = "Saved as " + saved.emplace_back(saving_.get());
            if (isReady(answering_)) {
                nextAnswers_ =
                    Clock::now() + std::max<Clock::duration>(
                                       500ms, (kBusyOneIn - 1) * (Clock::now() - askedAt_ - kFramePeriod));
                answers_ = answering_.get();
                askWhoLeaks();
            }
        } catch (const std::exception& error) {
            view_.message = failureText(error);
        }
        if (answering_.valid() || answers_.recording == recording || Clock::now() < nextAnswers_) return;
        askedAt_ = Clock::now();
        answering_ = workers_.run([recording] { return answersOn(recording); }, &cancelled_);
    }

    /// The census of the attach came before the leak's blocks were seen, so it cannot tie them to an owner.
    void askWhoLeaks() {
        for (const Verdict& verdict : answers_.verdicts.findings) {
            if (verdict.kind == "leak" && !verdict.owner && askedAbout_.insert(verdict.site).second)
                session_->requestCensus(CensusReason::Leak);
        }
    }

    void obey(int key, const RecordingPtr& recording) {
        static const std::map<int, Page> kPages{{'f', Page::Findings},
                                                {'o', Page::Owners},
                                                {'p', Page::Operators},
                                                {'k', Page::Kernels},
                                                {kEscape, Page::Overview}};
        const std::size_t pageRows = Terminal::size().rows / 2;
        view_.message.clear();
        if (const auto page = kPages.find(key); page != kPages.end()) {
            view_.page = view_.page == page->second ? Page::Overview : page->second;
            view_.scrolled = 0;
        } else if (key == kDown || key == kPageDown) {
            view_.scrolled += key == kDown ? 1 : pageRows;
        } else if (key == kUp || key == kPageUp) {
            view_.scrolled -= std::min(view_.scrolled, key == kUp ? 1 : pageRows);
        } else if (key == 'd') {
            view_.showNextSpace(*recording);
        } else if (key == 'c') {
            session_->requestCensus(CensusReason::Request);
            view_.message = !takesCensuses_ ? "Censuses are off, by --no-census."
                            : session_->isFinished()
                                ? "A census needs a job that is attached."
                                : "A census has been asked for. It pauses the job for a moment.";
        } else if (key == 's' && !saving_.valid()) {
            view_.message = "Saving…";
            // Every file that is there already is spared.
            saving_ = workers_.run(
                [recording] {
                    return saveRecording(*recording,
                                         fmt::format("vramscope-{}.vrs", recording->metadata.pid.value_or(0)),
                                         OutputFile::Time());
                },
                nullptr);
        }
    }

    ScratchFolder scratch_;
    std::unique_ptr<CaptureSession> session_;
    bool takesCensuses_, hasFailed_ = false;
    JobView view_;
    Answers answers_;
    std::set<std::optional<Site>> askedAbout_;
    Clock::time_point askedAt_, nextAnswers_;
    Progress cancelled_;
    std::future<Answers> answering_;
    std::future<std::string> saving_;
    WorkerPool workers_{2, WorkerPool::Priority::Low}; // Last, so that it ends first.
};

void browse(const Terminal& terminal, const CaptureOptions& options, std::vector<std::string>& saved) {
    constexpr int kPageOfJobs = 10;
    JobList list;
    std::string message;
    for (Clock::time_point nextReading; !mustEnd();) {
        if (Clock::now() >= nextReading) {
            const Clock::time_point start = Clock::now();
            list.update(readMachineState());
            nextReading = Clock::now() + std::max<Clock::duration>(1s, 10 * (Clock::now() - start));
        }
        terminal.show(list.lines(Terminal::size(), message));
        const int key = Terminal::waitForKey(kFramePeriod);
        if (key != kNoKey) message.clear();
        if (key == 'q') return;
        list.move(key == kUp         ? -1
                  : key == kDown     ? 1
                  : key == kPageUp   ? -kPageOfJobs
                  : key == kPageDown ? kPageOfJobs
                                     : 0);
        if (key != kEnter || list.chosen() == 0) continue;
        terminal.show({{"Attaching…"}});
        try {
            if (Visit({}, list.chosen(), options).show(terminal, true, saved) == Visit::Outcome::Quit) return;
        } catch (const Error& error) {
            message = error.what();
        }
    }
}

} // namespace

int run(const std::string& host, pid_t pid, const CaptureOptions& options) {
    if (!Terminal::isThere())
        throw Error(
            "top needs a terminal, which `ssh -t` and `docker exec -it` give. For a script, use `vramscope "
            "inspect` or `vramscope processes`.");
    signals::handleForAttach(0);
    std::vector<std::string> saved;
    // The attach comes first, since ssh may ask for a password, and an error should stay on the screen.
    if (auto visit = pid != 0 ? std::make_unique<Visit>(host, pid, options) : nullptr) {
        visit->show(Terminal(), false, saved);
    } else {
        browse(Terminal(), options, saved);
    }
    for (const std::string& path : saved) inform("wrote " + path);
    return kDone;
}

} // namespace vramscope::cli::top
