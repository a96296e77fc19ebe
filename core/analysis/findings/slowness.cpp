#include "core/analysis/findings/slowness.h"

#include "core/analysis/findings/examination.h"
#include "core/analysis/overview.h"
#include "core/analysis/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

constexpr int kOneIn = 10;

class SlownessFinder {
public:
    explicit SlownessFinder(const Recording& recording)
        : recording_(recording), waits_(recording), device_(gpuFor(recording, mainDevice(recording))) {
        if (device_) gpu_.emplace(recording, *device_);
        steps_ = stepTimesOf(recording, gpu_ ? &*gpu_ : nullptr, waits_);
        // A job's first step compiles, tunes and allocates.
        range_ = steps_.size() > 2 ? TimeRange{steps_[1].range.start, steps_.back().range.end}
                 : gpu_            ? gpu_->span()
                                   : recording.range;
    }

    std::vector<Finding> run() {
        if (gpu_) {
            findIdleGpu();
            findExposedCommunication();
        } else if (const Duration waited = waits_.within(CpuWaits::Data, range_); matters(waited)) {
            const SliceId call = waits_.longestIn(CpuWaits::Data, range_);
            blameData(add(FindingKind::DataWait, "Slow data loader",
                          "The job waits for data for " + costOf(waited) + ".", waited, call,
                          recording_.rangeOf(call)));
            if (Finding& finding = findings_.back(); finding.site.frame)
                finding.details.push_back("It waits at " + finding.site.label + ".");
        }
        findSlowSteps();
        std::stable_sort(findings_.begin(), findings_.end(), [](const Finding& a, const Finding& b) {
            return a.figure("lost_ns") > b.figure("lost_ns");
        });
        return std::move(findings_);
    }

private:
    bool matters(Duration lost) const { return lost > range_.duration() / kOneIn && lost > 0; }

    /// "31 % of the time (12.0 ms a step)"
    std::string costOf(Duration lost) const {
        return shareOf(lost, range_.duration()) + " of the time (" +
               (steps_.size() > 2 ? formatDuration(lost / (std::ssize(steps_) - 1)) + " a step)"
                                  : formatDuration(lost) + ")");
    }

    Finding& add(FindingKind kind, const char* title, const std::string& message, Duration lost,
                 Selection event, TimeRange range) {
        Finding& finding = findings_.emplace_back(Finding{.kind = kind,
                                                          .device = device_.value_or(kCpu),
                                                          .title = title,
                                                          .message = message,
                                                          .time = range.start,
                                                          .event = event,
                                                          .range = range});
        finding.figures = {{"lost_ns", lost}, {"measured_ns", range_.duration()}};
        if (const auto* slice = std::get_if<SliceId>(&event);
            slice != nullptr && recording_.slices[*slice].stack) {
            SiteFinder sites(recording_, true);
            finding.site = sites[sites.indexOf({.stack = recording_.slices[*slice].stack})];
        }
        return finding;
    }

    static void blameData(Finding& finding) {
        finding.remedy =
            "Give the DataLoader more workers and pin_memory=True, or do less work for each sample.";
    }

    void findIdleGpu() {
        std::array<Duration, static_cast<std::size_t>(IdleCause::Count)> totals{};
        std::array<IdleGap, totals.size()> longest{};
        for (const IdleGap& gap : idleGapsOf(recording_, *device_, waits_)) {
            const auto cause = static_cast<std::size_t>(gap.cause);
            totals[cause] += range_.overlap(gap.range);
            if (range_.overlap(gap.range) > range_.overlap(longest[cause].range)) longest[cause] = gap;
        }
        const auto report = [&](IdleCause cause, FindingKind kind, const char* title, const char* reason,
                                const char* remedy) {
            const Duration lost = totals[static_cast<std::size_t>(cause)];
            const IdleGap& gap = longest[static_cast<std::size_t>(cause)];
            if (!matters(lost)) return;
            Finding& finding =
                add(kind, title, deviceLabel(*device_) + " is idle for " + costOf(lost) + " " + reason + ".",
                    lost, gap.activity ? Selection(gap.activity) : Selection(gap.next), gap.range);
            finding.details.push_back("The longest gap is " + formatDuration(gap.range.duration()) + ": " +
                                      describeIdle(recording_, gap) + ".");
            finding.remedy = remedy;
            if (cause == IdleCause::Data) blameData(finding);
        };
        report(IdleCause::Data, FindingKind::DataWait, "Slow data loader", "while the job waits for data",
               "");
        report(IdleCause::Synchronisation, FindingKind::Synchronisation, "Synchronisation",
               "after the CPU has waited for it",
               "Call .item(), .cpu() and print less often, or later, so that the CPU can run ahead.");
        report(
            IdleCause::Launches, FindingKind::LaunchOverhead, "Launch overhead",
            "because the CPU launches kernels more slowly than they run",
            "Use fewer and larger kernels: larger batches, fused optimizers, torch.compile or CUDA graphs.");
        report(IdleCause::Operator, FindingKind::CpuWork, "Long operators on the CPU",
               "while single operators run on the CPU",
               "Move that work to the GPU or out of the step. If it is a first call that loads or tunes "
               "kernels, record later steps.");
        report(IdleCause::OtherCode, FindingKind::CpuWork, "Work outside PyTorch",
               "while the job runs code outside any operator",
               "Look at the Python code just before that operator, such as data preparation or logging.");
    }

    void findExposedCommunication() {
        const TimeSplit split = gpu_->splitOf(range_);
        if (!matters(split.communication)) return;
        GpuWorkId longest;
        Duration most = 0;
        for (std::size_t i = 0; i < recording_.gpuWork.size(); ++i) {
            const GpuWork& work = recording_.gpuWork[i];
            const Duration length = range_.overlap({work.start, work.end});
            if (length <= most || recording_.tracks[work.track].device != device_ ||
                !isCommunication(recording_.text(work.name)))
                continue;
            most = length;
            longest = GpuWorkId(i);
        }
        const GpuWork& work = recording_.gpuWork[longest];
        Finding& finding = add(FindingKind::Communication, "Exposed communication",
                               deviceLabel(*device_) + " only communicates for " +
                                   costOf(split.communication) + "; compute hides " +
                                   shareOf(split.hidden, split.allCommunication()) + " of the communication.",
                               split.communication, longest, {work.start, work.end});
        finding.remedy =
            "A collective also lasts for as long as it waits for the slowest rank, so open the folder of all "
            "ranks first. Then overlap more, or send less.";
    }

    void findSlowSteps() {
        const Duration usual = medianStepTime(recording_).value_or(0);
        Duration lost = 0;
        std::int64_t count = 0;
        std::size_t slowest = 0;
        for (std::size_t i = 1; i < steps_.size(); ++i) {
            if (!steps_[i].isSlow || !steps_[i].isWhole) continue;
            lost += steps_[i].range.duration() - usual;
            if (count++ == 0 || steps_[i].range.duration() > steps_[slowest].range.duration()) slowest = i;
        }
        if (!matters(lost)) return;
        const StepTime& step = steps_[slowest];
        Finding& finding =
            add(FindingKind::SlowSteps, "Slow steps",
                formatCount(count) + " of " + formatCount(std::ssize(steps_), "step") + " cost " +
                    shareOf(lost, range_.duration()) + " of the time beyond the usual " +
                    formatDuration(usual) + ". Step " + std::to_string(slowest + 1) + " took " +
                    formatDuration(step.range.duration()) + ".",
                lost, {}, step.range);
        const bool isData = 2 * step.dataWait > step.range.duration() - usual;
        if (isData) finding.details.push_back("It waited " + formatDuration(step.dataWait) + " for data.");
        finding.remedy = isData
                             ? "Use persistent_workers=True and a larger prefetch_factor in the DataLoader."
                             : "Look in that step for a checkpoint, an evaluation, a recompilation or an "
                               "allocation retry.";
    }

    const Recording& recording_;
    CpuWaits waits_;
    std::optional<int> device_;
    std::optional<GpuTime> gpu_;
    std::vector<StepTime> steps_;
    TimeRange range_; // That is judged.
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> findSlowness(const Recording& recording) {
    const bool isTimed =
        recording.metadata.hasTime && (recording.operatorCount() > 0 || !recording.gpuWork.empty());
    return isTimed && !recording.metadata.isOfSeveralRanks() && !recording.hasTooMuchGpuWork() &&
                   !recording.metadata.lacksSomeKernels()
               ? SlownessFinder(recording).run()
               : std::vector<Finding>();
}

} // namespace vramscope
