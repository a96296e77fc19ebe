#include "core/analysis/findings/diagnosis.h"

#include "core/analysis/memory/rounds.h"
#include "core/analysis/query/overview.h"

namespace vramscope {
namespace {

/// Asks each kind of finding that can use the examination.
template <class Exam, class... Kinds>
void examine(Exam& exam, std::vector<std::variant<Kinds...>>& findings) {
    const auto ask = [&]<class Kind>(std::type_identity<Kind>) {
        if constexpr (requires { Kind::find(exam); }) {
            for (Kind& finding : Kind::find(exam)) findings.emplace_back(std::move(finding));
        }
    };
    (ask(std::type_identity<Kinds>()), ...);
}

/// Whether its peak is news, even if nothing is wrong with it.
bool isWorthAPeak(const Recording& recording, const SpaceMemory& memory) {
    // Beside a GPU, batches and scalars on the host take about this much.
    constexpr std::int64_t kUsualHostBytes = 64 << 20;
    return mainSpace(recording) == memory.space ||
           (memory.space.allocator == Allocator::Torch &&
            (!memory.space.isHost() || memory.peak.allocated >= kUsualHostBytes));
}

void examineSpace(Examination& exam, std::vector<AnyFinding>& findings) {
    std::vector<AnyFinding> found;
    if (exam.space.allocator == Allocator::Torch || mainSpace(exam.recording) == exam.space) {
        examine(exam, found);
    } else {
        std::ranges::move(LeakingSite::find(exam), std::back_inserter(found));
    }
    const bool hasTrouble = std::ranges::any_of(found, [](const AnyFinding& any) {
        return !std::holds_alternative<Peak>(any) && !std::holds_alternative<HostLeak>(any);
    });
    if (!hasTrouble && !isWorthAPeak(exam.recording, exam.memory))
        std::erase_if(found, [](const AnyFinding& any) { return std::holds_alternative<Peak>(any); });
    std::ranges::move(found, std::back_inserter(findings));
}

/// One container is one leak. Its items may have a smaller part on the host, as a graph's scalars are.
void dropHostPartsOfLeaks(std::vector<AnyFinding>& findings) {
    std::map<std::pair<std::uint16_t, StringId>, std::int64_t> paces; // On a GPU, by process and container.
    for (const AnyFinding& any : findings) {
        const auto* each = std::get_if<LeakingSite>(&any);
        if (each != nullptr && each->leak.keeper && !each->space.isHost())
            paces[{each->space.process, each->leak.keeper->container}] += each->leak.bytesPerStep;
    }
    std::erase_if(findings, [&paces](const AnyFinding& any) {
        const auto* each = std::get_if<LeakingSite>(&any);
        return each != nullptr && each->leak.keeper && each->space.isHost() &&
               each->leak.bytesPerStep < paces[{each->space.process, each->leak.keeper->container}];
    });
}

bool canJudgeTime(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    return metadata.hasTime && (recording.operatorCount() > 0 || !recording.gpuWork.empty()) &&
           !metadata.isOfSeveralRanks() && !recording.hasTooMuchGpuWork() && !metadata.lacksSomeKernels();
}

std::vector<Limit> limitsOf(const Recording& recording) {
    const auto space = mainSpace(recording);
    std::vector<Limit> limits;
    if (recording.hasTooMuchGpuWork()) limits.push_back({Limit::Kind::Time, Lack::Room});
    if (recording.metadata.lacksSomeKernels()) limits.push_back({Limit::Kind::Time, Lack::Kernels});
    if (const auto lack = lackOfBlocks(recording, space)) {
        limits.push_back({Limit::Kind::Holders, lack});
        return limits;
    }
    const SpaceMemory& memory = recording.memory.at(*space);
    if (recording.isSampled()) {
        if (!memory.ooms.empty() && !space->isHost())
            limits.push_back({Limit::Kind::Settings, Lack::Unsampled});
    } else if (recording.areTooMany(memory.events.size())) {
        limits.push_back({Limit::Kind::Settings, Lack::Room});
    }
    if (const auto lack = lackOfStacks(recording)) limits.push_back({Limit::Kind::Holders, lack});
    // The fullest GPU may only store things, while another works.
    const SpaceMemory* busy = &memory;
    for (const auto& [other, itsMemory] : recording.memory) {
        if (!hasHistory(*busy) && !other.isHost() && other.allocator == Allocator::Torch &&
            hasHistory(itsMemory))
            busy = &itsMemory;
    }
    std::size_t rounds = 0;
    const std::vector<Rounds> kinds = roundsUpTo(recording, *busy, busy->events.size());
    for (const Rounds& kind : kinds) {
        if (kind.areRequests == kinds[0].areRequests) rounds = std::max(rounds, kind.ends.size());
    }
    if (recording.isSampled())
        rounds = std::max(rounds, listedRoundsUpTo(recording, *busy, busy->events.size()).ends.size());
    if (!hasHistory(*busy) && memory.ooms.empty()) {
        limits.push_back({Limit::Kind::History});
    } else if (rounds <= kLeakEvidence) {
        limits.push_back(
            {.kind = Limit::Kind::FewSteps, .steps = rounds, .areRequests = kinds[0].areRequests});
    }
    return limits;
}

/// The key that findings are sorted by: their kind, and within it the cost in time, the time of an OOM, or
/// the main space before other GPUs before the host.
std::pair<std::size_t, std::int64_t> rankOf(const AnyFinding& any, std::optional<MemorySpace> main) {
    return std::visit(
        [&]<class Kind>(const Kind& finding) -> std::pair<std::size_t, std::int64_t> {
            if constexpr (std::is_base_of_v<TimeFinding, Kind>) {
                return {AnyFinding(IdleGpu()).index(), -finding.lost};
            } else if constexpr (std::is_same_v<Kind, Oom> || std::is_same_v<Kind, ReportedOom>) {
                return {any.index(), finding.time};
            } else {
                return {any.index(), finding.space == main ? 0 : finding.space.isHost() ? 2 : 1};
            }
        },
        any);
}

} // namespace

Diagnosis diagnose(const Recording& recording, std::optional<std::int64_t> capacity) {
    Diagnosis diagnosis{.limits = limitsOf(recording)};
    std::vector<AnyFinding>& findings = diagnosis.findings;
    const auto main = mainSpace(recording);
    const auto lacks = [&diagnosis](Limit::Kind kind) {
        return std::ranges::count(diagnosis.limits, kind, &Limit::kind) > 0;
    };
    Examined& examined = diagnosis.examined;
    examined.ooms = main && recording.deviceInfo(*main).countsOoms && !lacks(Limit::Kind::History);
    examined.leaks =
        !lackOfBlocks(recording, main) && !lacks(Limit::Kind::History) && !lacks(Limit::Kind::FewSteps);
    examined.usesGpu = (main && !main->isHost()) || !recording.gpuWork.empty();
    std::ranges::move(Hang::find(recording), std::back_inserter(findings));
    for (const auto& [space, memory] : recording.memory) {
        if (memory.events.empty() && memory.resident.empty()) continue;
        Examination exam(recording, space, capacity);
        if (memory.events.empty()) {
            std::ranges::move(HostLeak::find(exam), std::back_inserter(findings));
        } else {
            examineSpace(exam, findings);
        }
    }
    dropHostPartsOfLeaks(findings);
    if (canJudgeTime(recording)) {
        const TimeExamination exam(recording);
        examine(exam, findings);
        examined.cpuTime = true;
        examined.stages = !lackOfStacks(recording);
        examined.gpuTime = exam.gpu.has_value();
    }
    std::stable_sort(findings.begin(), findings.end(), [main](const AnyFinding& a, const AnyFinding& b) {
        return rankOf(a, main) < rankOf(b, main);
    });
    return diagnosis;
}

} // namespace vramscope
