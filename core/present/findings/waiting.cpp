#include <fmt/core.h>

#include "core/analysis/query/ranges_around.h"
#include "core/present/findings/wording.h"

namespace vramscope {
namespace {

struct IdleWords {
    const char *kind, *title, *reason;
    std::string remedy;
};

IdleWords wordsFor(const Wording& words, IdleCause cause) {
    switch (cause) {
    case IdleCause::Data:
        return {"data_wait", "Slow data loader", "while the job waits for data", words.remedy("data")};
    case IdleCause::Synchronisation:
        return {"synchronisation", "Synchronisation", "after the CPU has waited for it",
                "Call .item(), .cpu() and print less often, or later, so that the CPU can run ahead."};
    case IdleCause::Launches:
        return {
            "launch_overhead", "Launch overhead",
            "because the CPU launches kernels more slowly than they run",
            "Use fewer and larger kernels: larger batches, fused optimizers, torch.compile or CUDA graphs."};
    case IdleCause::Operator:
        return {"cpu_work", "Long operators on the CPU", "while single operators run on the CPU",
                "Move that work to the GPU or out of the step. If it is a first call that loads or tunes "
                "kernels, record later steps."};
    case IdleCause::Allocation:
        return {"allocation_wait", "Waiting for the driver", "while the job is in cudaMalloc or cudaFree",
                "A job's first calls also start CUDA and its libraries, so record later steps. If those wait "
                "too, keep torch.cuda.empty_cache() out of the loop, or lower the peak."};
    case IdleCause::Queued:
    case IdleCause::Unknown:
        return {
            "idle_gpu", "Idle GPU", "for no cause that the recording shows",
            "Open the longest gap in the timeline. The work may wait for another stream, device or rank."};
    default:
        return {
            "cpu_work", "Work outside PyTorch", "while the job runs code outside any operator",
            "Look at the Python code that runs between the operators, such as data preparation or logging."};
    }
}

/// Makes the line that the samples show the one to blame.
void blameLine(const Wording& words, const std::optional<LineTime>& line, Verdict& verdict) {
    if (!line) return;
    const char* subject = line->part == LineTime::Part::Worker ? "Its workers spend the most time at"
                          : line->part == LineTime::Part::Gil
                              ? "It waits for the GIL, which another thread holds at"
                              : "It spends the most time at";
    verdict.message += fmt::format(" {} {}.", subject, words.site(line->site));
    verdict.site = line->site;
}

void sayWhatLiesAround(const Recording& recording, TimeRange range, Verdict& verdict) {
    if (const SliceId nvtx = nvtxRangeAround(recording, range))
        verdict.details.push_back(fmt::format("That is in the NVTX range {}.", sliceName(recording, nvtx)));
    for (const DriverWait& wait : recording.driverWaits) {
        if (wait.kind < DriverWaitKind::Loading || 2 * range.overlap(wait.range) <= range.duration())
            continue;
        verdict.details.push_back(fmt::format("CUPTI puts it down to {}.", driverWaitLabel(wait.kind)));
        break;
    }
}

} // namespace

Verdict word(const Wording& words, const IdleGpu& idle) {
    const auto [kind, title, reason, remedy] = wordsFor(words, idle.longest.cause);
    Verdict verdict = startVerdict(idle, kind, title);
    verdict.message = fmt::format("{} is idle for {} {}.", words.space(idle), costOf(idle), reason);
    verdict.details.push_back(fmt::format("The longest gap is {}: {}.",
                                          formatDuration(idle.longest.range.duration()),
                                          describeIdle(words.recording, idle.longest)));
    sayWhatLiesAround(words.recording, idle.longest.range, verdict);
    blameLine(words, idle.line, verdict);
    verdict.remedy = remedy;
    verdict.view = Verdict::View::IdleGaps;
    return verdict;
}

Verdict word(const Wording& words, const DataWait& wait) {
    const IdleWords data = wordsFor(words, IdleCause::Data);
    Verdict verdict = startVerdict(wait, data.kind, data.title);
    verdict.message = fmt::format("The job waits for data for {}.", costOf(wait));
    if (wait.site && wait.site->frame)
        verdict.details.push_back(fmt::format("It waits at {}.", words.site(*wait.site)));
    verdict.remedy = wait.comesInStalls ? words.remedy("data_stalls") : data.remedy;
    blameLine(words, wait.line, verdict);
    return verdict;
}

Verdict word(const Wording& words, const SlowLine& slow) {
    const LineTime& line = slow.line;
    const bool sleeps = 2 * line.sleeping > line.time, runs = 2 * line.running > line.time;
    Verdict verdict = startVerdict(slow, "cpu_work", "Work outside PyTorch");
    verdict.view = Verdict::View::PythonLines;
    verdict.message =
        line.part == LineTime::Part::Gil
            ? fmt::format("The job waits for the GIL for about {}, while another thread runs {}.",
                          costOf(slow), words.site(line.site))
            : fmt::format("The job {} at {} for about {}, outside any operator.",
                          sleeps ? "sleeps"
                          : runs ? "runs"
                                 : "waits",
                          words.site(line.site), costOf(slow));
    verdict.details.push_back(
        fmt::format("Samples of its stack showed that line in {}.", formatCount(line.steps, "step")));
    sayWhatLiesAround(words.recording, line.longest, verdict);
    verdict.remedy = line.part == LineTime::Part::Gil ? "Move that thread's work to another process."
                     : sleeps ? "Take the sleep out, unless it paces the job on purpose."
                              : "Make that line faster, run it less often, or move it to a DataLoader's "
                                "workers or another process.";
    // A sleep in the loop itself is there because its author wants it.
    if (sleeps && line.callsOperators) verdict.weight = Verdict::Weight::Information;
    return verdict;
}

} // namespace vramscope
