#pragma once

#include <list>

#include "capture/host/process/ranks.h"
#include "capture/host/session/launch.h"
#include "capture/host/session/receiver.h"

namespace vramscope {

/// Whether the process has done no more than make tensors, as a launcher that loads data does.
bool hasOnlyMadeTensors(const Recording& recording);
/// Whether the process has stepped an optimizer or used a GPU.
bool hasTrained(const Recording& recording);

/// Finds the processes of a launched job that are worth a recording. Launchers and helpers import PyTorch
/// too, so each caller is recorded until it shows what it is. For one thread.
class ProcessChooser {
public:
    ProcessChooser(Launch& launch, CaptureOptions options, RankChoice ranks = {})
        : launch_(launch), options_(std::move(options)), ranks_(std::move(ranks)) {}

    /// Waits a moment. Gives the first process to do real work, and after it those that have another rank.
    /// With `isLastChance`, it is the first caller if none has done any.
    std::unique_ptr<Receiver> next(bool isLastChance);
    /// While this is set, a process that trains is given even though its rank is taken.
    void setWantsTrainer(bool wants) { wantsTrainer_ = wants; }
    /// The processes that trained, and were let go because they had no rank of their own.
    const std::vector<pid_t>& trainersLeftOut() const { return trainersLeftOut_; }
    /// Lets the undecided go, and turns away those that have called since.
    void refuseCallers();
    /// A notice for the recording, if it may not be all that the user wanted.
    std::vector<Notice> noticeOnOthers(const Recording& recording) const;

private:
    using Clock = std::chrono::steady_clock;

    struct Candidate {
        std::unique_ptr<Receiver> receiver;
        std::optional<Clock::time_point> workingSince;
        Clock::time_point nextQuestion;
    };
    enum class Verdict { Choose, Wait, Drop };

    void admitCaller();
    Verdict judge(Candidate& candidate, bool hasEnded);

    Launch& launch_;
    CaptureOptions options_;
    RankChoice ranks_;
    std::list<Candidate> candidates_;
    std::map<std::int64_t, pid_t> chosen_; // By rank, or 0.
    std::vector<pid_t> others_;            // The processes that called and are not recorded.
    std::vector<pid_t> trainersLeftOut_;
    bool wantsTrainer_ = false;
};

} // namespace vramscope
