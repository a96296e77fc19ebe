#include "core/analysis/findings/leaking_site.h"

#include <set>

#include "core/analysis/owners/accounts.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"

namespace vramscope {
namespace {

/// Whether no step follows the recording's: the job has ended, or has not got over its last OOM.
bool hasDied(const Examination& exam) {
    const Recording& recording = exam.recording;
    if (recording.metadata.jobHasEnded) return true;
    if (exam.memory.ooms.empty()) return false;
    const Timestamp oom = exam.memory.events[exam.memory.ooms.back()].time;
    const Column<Step>& steps = recording.steps();
    return lastStepEnd(recording) <= oom ||
           (!steps.empty() && steps[0].kind == StepKind::ModuleCall && steps.back().range.start <= oom);
}

/// How many more steps all the leaks together leave, if the device's size is known.
std::optional<std::int64_t> stepsUntilFull(const Examination& exam, const std::vector<Leak>& leaks,
                                           std::size_t moment) {
    const SpaceMemory& memory = exam.memory;
    std::optional<std::int64_t> limit;
    if (!memory.ooms.empty()) limit = limitAt(exam.recording, memory, memory.ooms.back());
    if (!limit && exam.capacity)
        limit = *exam.capacity - bytesOutsideTorch(memory, exam.recording.range.end).value_or(0);
    std::int64_t rate = 0;
    for (const Leak& leak : leaks) rate += leak.moment == moment ? leak.bytesPerStep : 0;
    if (!limit || exam.space.isHost() || rate == 0) return std::nullopt;
    // The next peak comes on top of the highest recent one, which is looked for in the later half.
    const MemoryTotals recent = memory.pyramid.extent(memory.events, moment / 2, moment).high;
    return std::max<std::int64_t>(0, *limit - std::max(recent.allocated, recent.active)) / rate;
}

/// Whether its container has a limit, which it reaches before the device or the host is full.
bool stopsInTime(const Examination& exam, const Leak& leak) {
    if (!leak.keeper || leak.keeper->bound == kUnknown) return false;
    const Pile& pile = *leak.keeper;
    const double whenFull = static_cast<double>(pile.bytes) /
                            static_cast<double>(std::max<std::int64_t>(1, pile.items)) *
                            static_cast<double>(pile.bound);
    const auto host = exam.space.isHost() ? accountOf(exam.recording, pile.census, exam.space) : std::nullopt;
    const std::optional<std::int64_t> capacity = host && host->capacity > 0 ? host->capacity : exam.capacity;
    return !capacity || whenFull + static_cast<double>(exam.memory.peak.allocated - pile.bytes) <
                            static_cast<double>(*capacity);
}

} // namespace

std::vector<LeakingSite> LeakingSite::find(Examination& exam) {
    if (!exam.recording.metadata.hasLifetimes) return {};
    std::vector<Leak> leaks = exam.leaks();
    std::set<Site> culprits;
    // After an OOM the job may let go of what it leaked, so what was seen before it counts too.
    for (const auto& [culprit, leaksBefore] : exam.overflows) {
        culprits.insert(culprit);
        for (const Leak& leak : leaksBefore) {
            const auto known = std::find_if(leaks.begin(), leaks.end(), [&leak](const Leak& other) {
                return other.keeper && leak.keeper ? other.keeper->container == leak.keeper->container
                                                   : other.site == leak.site;
            });
            if (known != leaks.end()) {
                if (known->moment < leak.moment || (leak.keeper && !known->keeper)) *known = leak;
                if (leak.site == culprit) culprits.insert(known->site);
            } else if (leak.site == culprit) {
                leaks.insert(leaks.begin(), leak);
            }
        }
    }
    std::erase_if(leaks, [&](const Leak& leak) {
        return isGarbage(exam.recording, leak) || (!culprits.contains(leak.site) && stopsInTime(exam, leak));
    });
    std::vector<LeakingSite> findings;
    for (const Leak& leak : leaks) {
        LeakingSite& finding = findings.emplace_back(
            LeakingSite{exam.placeAt(leak.example), leak, culprits.contains(leak.site), !hasDied(exam)});
        if (finding.jobGoesOn && !leak.keepsGraphs)
            finding.stepsLeft = stepsUntilFull(exam, leaks, leak.moment);
        finding.time = exam.memory.events[leak.moment - 1].time;
        finding.site = leak.site;
    }
    return findings;
}

} // namespace vramscope
