#include "core/analysis/findings/diagnosis.h"

#include "core/analysis/findings/oom.h"
#include "core/analysis/findings/pressure.h"
#include "core/analysis/findings/rounds.h"
#include "core/analysis/findings/slowness.h"
#include "core/analysis/labels.h"
#include "core/analysis/overview.h"
#include "core/analysis/why_missing.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

/// How many more steps all the leaks together leave, if the device's size is known.
std::optional<std::int64_t> stepsUntilFull(const Examination& exam, const std::vector<Leak>& leaks,
                                           std::size_t moment) {
    const DeviceMemory& memory = exam.memory;
    std::optional<std::int64_t> limit;
    if (!memory.ooms.empty()) limit = limitAt(exam.recording, memory, memory.ooms.back());
    if (!limit && exam.capacity)
        limit = *exam.capacity - bytesOutsideTorch(memory, exam.recording.range.end).value_or(0);
    std::int64_t rate = 0;
    for (const Leak& leak : leaks) rate += leak.moment == moment ? leak.bytesPerStep : 0;
    if (!limit || exam.device == kCpu) return std::nullopt;
    const MemoryTotals recent = memory.pyramid.extent(memory.events, moment / 2, moment).high;
    return std::max<std::int64_t>(0, *limit - std::max(recent.allocated, recent.active)) / rate;
}

Finding describeLeak(const Examination& exam, const Leak& leak, std::optional<std::int64_t> stepsLeft,
                     bool filledDevice) {
    const char* unit = leak.unit();
    Finding finding = exam.start(FindingKind::Leak, "Leak", leak.example);
    finding.time = exam.memory.events[leak.moment - 1].time;
    finding.site = leak.site;
    finding.message = leak.site.label + " keeps " + formatBytes(leak.bytesPerStep) + " more on " +
                      deviceLabel(exam.device) + " each " + unit + ".";
    if (filledDevice) {
        finding.message += " It has filled the device.";
    } else if (stepsLeft) {
        finding.message +=
            " The device fills in " +
            (*stepsLeft == 0 ? std::string("the next ") + unit : "about " + formatCount(*stepsLeft, unit)) +
            ".";
    }
    finding.details.push_back("It grew for " + formatCount(static_cast<std::int64_t>(leak.steps), unit) +
                              " with no sign of stopping, to " + formatBytes(leak.bytes) + ".");
    if (!stepsLeft && !filledDevice && exam.device != kCpu)
        finding.details.push_back(
            "That is 1 GiB every " +
            formatCount(std::max<std::int64_t>(1, (std::int64_t{1} << 30) / leak.bytesPerStep), unit) +
            ". The file does not give the device's size.");
    finding.remedy = leak.regrows ? "A tensor is rebuilt larger each time, as by torch.cat. Move its parts "
                                    "to the CPU, or keep a running total."
                                  : "Find the list, dict or autograd graph that keeps these tensors. Keep "
                                    ".item() or .detach().cpu() instead, or bound it.";
    if (!filledDevice)
        finding.remedy += " If it is a cache that is still filling, a longer recording will show that.";
    finding.figures = {{"bytes_per_step", leak.bytesPerStep},
                       {"leaked_bytes", leak.bytes},
                       {"steps_until_full", filledDevice ? 0 : stepsLeft.value_or(kUnknown)}};
    return finding;
}

void examine(Examination& exam, std::vector<Finding>& findings) {
    const bool hasBlocks = exam.recording.metadata.hasLifetimes;
    std::vector<Leak> leaks = hasBlocks ? findLeaks(exam.recording, exam.memory) : std::vector<Leak>();
    std::set<std::string> culprits;
    std::vector<Leak> before;
    std::size_t searchAgainAt = 0;
    for (const MemoryEventId oom : exam.memory.ooms) {
        // A search for the largest batch can fail thousands of times.
        if (hasBlocks && (exam.memory.ooms.size() < 50 || oom.index() >= searchAgainAt)) {
            before = findLeaksBefore(exam.recording, exam.memory, oom);
            searchAgainAt = oom.index() + oom.index() / 10;
        }
        const Finding& finding = findings.emplace_back(explainOom(exam, oom, before));
        if (finding.cause != OomCause::Leak) continue;
        culprits.insert(finding.site.label);
        exam.leakFilledDevice = true;
        // The job may have let go of it afterwards.
        for (const Leak& leak : before) {
            const auto isSame = [&leak](const Leak& other) { return other.site.label == leak.site.label; };
            const auto known = std::find_if(leaks.begin(), leaks.end(), isSame);
            if (known != leaks.end()) {
                if (known->moment < leak.moment) *known = leak;
            } else if (leak.site.label == finding.site.label) {
                leaks.insert(leaks.begin(), leak);
            }
        }
    }
    for (const Leak& leak : leaks)
        findings.push_back(describeLeak(exam, leak, stepsUntilFull(exam, leaks, leak.moment),
                                        culprits.contains(leak.site.label)));
    for (const auto find : {findRetries, findIdleReserve, findHeldFrees, explainPeak}) {
        if (auto finding = find(exam)) findings.push_back(std::move(*finding));
    }
}

std::vector<std::string> limitsOf(const Recording& recording) {
    const auto device = mainDevice(recording);
    std::vector<std::string> limits;
    if (recording.hasTooMuchGpuWork()) limits.push_back("Time was not examined. " + whyTooLong(recording));
    if (recording.metadata.lacksSomeKernels())
        limits.push_back("Time was not examined. " + whyNoKernels(recording));
    if (std::string why = whyNoBlocks(recording, device); !why.empty()) {
        limits.push_back(why);
        return limits;
    }
    if (recording.areTooMany(recording.memory.at(*device).events.size()))
        limits.push_back("No allocator settings were tried. " + whyTooLong(recording));
    if (std::string why = whyNoStacks(recording); !why.empty()) limits.push_back(why);
    const DeviceMemory& memory = recording.memory.at(*device);
    std::size_t rounds = 0;
    for (const Rounds& kind : roundsUpTo(recording, memory, memory.events.size()))
        rounds = std::max(rounds, kind.ends.size());
    if (!hasHistory(memory) && memory.ooms.empty()) {
        limits.emplace_back(
            "There is no history, so OOMs and leaks cannot be seen. Attach vramscope while the job works, or "
            "call torch.cuda.memory._record_memory_history() early in it.");
    } else if (rounds <= kLeakEvidence) {
        limits.push_back("Leaks cannot be told from warm-up in " +
                         formatCount(static_cast<std::int64_t>(rounds), "step") + ". Record " +
                         std::to_string(2 * kLeakEvidence) + " or more.");
    }
    return limits;
}

} // namespace

Diagnosis diagnose(const Recording& recording, std::optional<std::int64_t> capacity) {
    Diagnosis diagnosis{.limits = limitsOf(recording)};
    std::vector<Finding>& findings = diagnosis.findings;
    for (const auto& [device, memory] : recording.memory) {
        // Beside a GPU, a few bytes on the CPU are no news.
        constexpr std::int64_t kTrifle = 64 << 20;
        if (memory.events.empty() ||
            (device == kCpu && mainDevice(recording) != kCpu && memory.peak.allocated < kTrifle &&
             memory.ooms.empty() && findLeaks(recording, memory).empty()))
            continue;
        Examination examination(recording, device, capacity);
        examine(examination, findings);
    }
    for (Finding& finding : findSlowness(recording)) findings.push_back(std::move(finding));
    const auto main = mainDevice(recording);
    const auto rankOf = [main](const Finding& finding) {
        return std::tuple(finding.range ? FindingKind::DataWait : finding.kind,
                          finding.kind == FindingKind::Oom ? finding.time
                          : finding.device == main         ? 0
                          : finding.device == kCpu         ? 2
                                                           : 1);
    };
    std::stable_sort(findings.begin(), findings.end(),
                     [&](const Finding& a, const Finding& b) { return rankOf(a) < rankOf(b); });
    return diagnosis;
}

} // namespace vramscope
