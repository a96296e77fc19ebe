#include "core/analysis/compare/diff.h"

#include <cmath>
#include <set>

#include "core/analysis/compare/file_pairs.h"
#include "core/analysis/compare/line_pairs.h"

namespace vramscope {
namespace {

/// Some item's time always grows by chance, so one is named only if it has this much of the step's growth.
constexpr std::int64_t kCulpritHasOneIn = 20;
/// Waiting for data, or time outside operators, is named if it has this much of the step's growth.
constexpr std::int64_t kWaitHasOneIn = 3;

/// What an item costs in a run that lacks it.
Cost nothingIn(const std::vector<ProfileItem>& items) {
    Cost cost;
    for (const auto figure : kCostFigures) cost.*figure = items[0].cost.*figure != kUnknown ? 0 : kUnknown;
    return cost;
}

std::set<std::string_view> filesOf(const std::vector<ProfileItem>& items) {
    std::set<std::string_view> files;
    for (const ProfileItem& item : items) files.insert(item.family.path);
    return files;
}

/// The earlier and the later items of each family.
std::map<Family, std::array<ProfileItems, 2>> familiesOf(const std::vector<ProfileItem>& before,
                                                         const std::vector<ProfileItem>& after) {
    const auto laterFiles = pairFiles(filesOf(before), filesOf(after));
    std::map<Family, std::array<ProfileItems, 2>> families;
    for (const ProfileItem& item : before) {
        Family family = item.family;
        if (const auto later = laterFiles.find(family.path); later != laterFiles.end())
            family.path = later->second;
        families[family][0].push_back(&item);
    }
    for (const ProfileItem& item : after) families[item.family][1].push_back(&item);
    return families;
}

std::vector<Change> changesOf(const std::vector<ProfileItem>& before, const std::vector<ProfileItem>& after,
                              std::vector<Diff::Caveat>& caveats) {
    std::vector<Change> changes;
    if (before.empty() || after.empty()) return changes;
    std::array<double, kCostFigures.size()> totals{};
    for (const auto& [family, items] : familiesOf(before, after)) {
        const LinePairs lines = pairLines(items[0], items[1]);
        if (lines.isRough && std::ranges::count(caveats, Diff::Caveat::LinesPairedRoughly) == 0)
            caveats.push_back(Diff::Caveat::LinesPairedRoughly);
        for (const auto& [old, current] : lines.pairs) {
            const Change& change = changes.emplace_back(Change{
                (current != nullptr ? current : old)->item,
                old != nullptr && current != nullptr && old->item != current->item ? std::optional(old->item)
                                                                                   : std::nullopt,
                old != nullptr ? old->cost : nothingIn(before),
                current != nullptr ? current->cost : nothingIn(after)});
            for (std::size_t i = 0; i < kCostFigures.size(); ++i)
                totals[i] += static_cast<double>(
                    std::max(change.before.*kCostFigures[i], change.after.*kCostFigures[i]));
        }
    }
    // Bytes and times are made comparable as shares of their totals.
    const auto weightOf = [&totals](const Change& change) {
        double weight = 0;
        for (std::size_t i = 0; i < kCostFigures.size(); ++i)
            weight += std::abs(static_cast<double>(change.growthOf(kCostFigures[i]).value_or(0))) /
                      std::max(1.0, totals[i]);
        return weight;
    };
    std::stable_sort(changes.begin(), changes.end(),
                     [&](const Change& a, const Change& b) { return weightOf(a) > weightOf(b); });
    return changes;
}

/// The subject's item that grew most, or nothing if none grew by more than `least`.
std::optional<Regression::Culprit> largestGrowth(const Diff& diff, Subject subject, bool isTime,
                                                 std::int64_t least) {
    const Change* largest = nullptr;
    std::int64_t most = least;
    for (const Change& change : diff.changes[static_cast<std::size_t>(subject)]) {
        const std::int64_t growth =
            !isTime
                ? change.growthOf(&Cost::atPeak).value_or(change.growthOf(&Cost::allocated).value_or(0))
                : std::max(change.growthOf(&Cost::gpu).value_or(0), change.growthOf(&Cost::cpu).value_or(0));
        if (growth <= most) continue;
        most = growth;
        largest = &change;
    }
    if (largest == nullptr) return std::nullopt;
    return Regression::Culprit{subject, largest->item, most};
}

bool shareAFamily(const std::vector<ProfileItem>& before, const std::vector<ProfileItem>& after) {
    std::set<Family> families;
    for (const ProfileItem& item : before) families.insert(item.family);
    return std::any_of(after.begin(), after.end(),
                       [&](const ProfileItem& item) { return families.contains(item.family); });
}

} // namespace

std::optional<double> Measure::growth() const {
    if (before <= 0 || after == kUnknown) return std::nullopt;
    return 100 * static_cast<double>(after - before) / static_cast<double>(before);
}

Diff diffOf(const Profile& before, const Profile& after) {
    Diff diff{{{{Measure::PeakAllocated, before.peakAllocated, after.peakAllocated},
                {Measure::PeakReserved, before.peakReserved, after.peakReserved},
                {Measure::StepTime, before.stepTime, after.stepTime}}}};
    for (std::size_t i = 0; i < diff.changes.size(); ++i)
        diff.changes[i] = changesOf(before.items[i], after.items[i], diff.caveats);
    if (before.owners && after.owners) diff.owners = changesBetween(*before.owners, *after.owners);
    constexpr auto kModules = static_cast<std::size_t>(Subject::Modules);
    if (!diff.changes[kModules].empty() && !shareAFamily(before.items[kModules], after.items[kModules])) {
        diff.changes[kModules].clear();
        diff.caveats.push_back(Diff::Caveat::ModulesNamedApart);
    }
    if (before.dataWait != kUnknown && after.dataWait != kUnknown) {
        diff.dataWaitGrowth = after.dataWait - before.dataWait;
        diff.outsideOperatorsGrowth = after.outsideOperators - before.outsideOperators;
    }
    if (before.omitsEarlierMemory != after.omitsEarlierMemory)
        diff.caveats.push_back(Diff::Caveat::OneOmitsEarlierMemory);
    if (before.space && after.space && before.space->isHost() != after.space->isHost())
        diff.caveats.push_back(Diff::Caveat::HostAgainstGpu);
    if (before.steps == 0 || after.steps == 0)
        diff.caveats.push_back(before.steps == after.steps ? Diff::Caveat::NeitherHasSteps
                                                           : Diff::Caveat::OneHasNoSteps);
    return diff;
}

std::vector<Regression> regressionsIn(const Diff& diff, double percent) {
    std::vector<Regression> regressions;
    for (const Measure& measure : {diff.measures[Measure::PeakAllocated], diff.measures[Measure::StepTime]}) {
        if (!(measure.growth() > percent)) continue;
        const bool isTime = measure.kind == Measure::StepTime;
        const std::int64_t growth = measure.after - measure.before;
        Regression& regression = regressions.emplace_back(Regression{measure});
        for (std::size_t subject = 0; subject < diff.changes.size(); ++subject) {
            if (auto culprit = largestGrowth(diff, static_cast<Subject>(subject), isTime,
                                             isTime ? growth / kCulpritHasOneIn : 0))
                regression.culprits.push_back(std::move(*culprit));
        }
        if (!isTime) continue;
        // A CPU that waits for slower kernels is outside operators too.
        const bool isOnGpu =
            !regression.culprits.empty() && regression.culprits.back().subject == Subject::Kernels;
        if (diff.dataWaitGrowth > growth / kWaitHasOneIn) {
            regression.dataWait = diff.dataWaitGrowth;
        } else if (!isOnGpu && diff.outsideOperatorsGrowth > growth / kWaitHasOneIn) {
            regression.outsideOperators = diff.outsideOperatorsGrowth;
        }
    }
    return regressions;
}

} // namespace vramscope
