#include "core/analysis/compare/diff.h"

#include <cmath>

#include "core/base/text.h"

namespace vramscope {
namespace {

using Items = std::vector<const ProfileItem*>;

constexpr std::array kFigures{&Cost::atPeak, &Cost::allocated, &Cost::gpu, &Cost::cpu};

/// From 0 to 1.
double likeness(std::int64_t a, std::int64_t b) {
    return a == b ? 1
                  : std::max<double>(0, static_cast<double>(std::min(a, b))) /
                        std::max<double>(1, static_cast<double>(std::max(a, b)));
}

/// Pairs the lines of one function. An edit moves them but keeps their order, so this is the alignment in
/// which they are most alike.
std::vector<std::pair<const ProfileItem*, const ProfileItem*>> align(Items before, Items after) {
    for (Items* items : {&before, &after})
        std::stable_sort(items->begin(), items->end(),
                         [](const auto* a, const auto* b) { return a->line < b->line; });
    const auto scoreOf = [&](std::size_t i, std::size_t j) {
        const ProfileItem &a = *before[i], &b = *after[j];
        const double sameOperators = likeness(static_cast<std::int64_t>((a.operators & b.operators).count()),
                                              static_cast<std::int64_t>((a.operators | b.operators).count()));
        return 1 + 3 * sameOperators + likeness(a.allocations, b.allocations) +
               likeness(a.cost.allocated, b.cost.allocated) + (a.line == b.line ? 0.1 : 0);
    };
    std::vector best(before.size() + 1, std::vector<double>(after.size() + 1));
    for (std::size_t i = before.size(); i-- > 0;) {
        for (std::size_t j = after.size(); j-- > 0;)
            best[i][j] = std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + scoreOf(i, j)});
    }
    std::vector<std::pair<const ProfileItem*, const ProfileItem*>> pairs;
    for (std::size_t i = 0, j = 0; i < before.size() || j < after.size();) {
        if (i < before.size() && j < after.size() && best[i][j] == best[i + 1][j + 1] + scoreOf(i, j)) {
            pairs.emplace_back(before[i++], after[j++]);
        } else if (j == after.size() || (i < before.size() && best[i][j] == best[i + 1][j])) {
            pairs.emplace_back(before[i++], nullptr);
        } else {
            pairs.emplace_back(nullptr, after[j++]);
        }
    }
    return pairs;
}

/// What an item costs in a run that lacks it.
Cost nothingIn(const std::vector<ProfileItem>& items) {
    Cost cost;
    for (const auto figure : kFigures) cost.*figure = items[0].cost.*figure != kUnknown ? 0 : kUnknown;
    return cost;
}

std::vector<Change> changesOf(const std::vector<ProfileItem>& before, const std::vector<ProfileItem>& after) {
    std::vector<Change> changes;
    if (before.empty() || after.empty()) return changes;
    std::map<std::string_view, std::array<Items, 2>> families;
    for (const ProfileItem& item : before) families[item.family][0].push_back(&item);
    for (const ProfileItem& item : after) families[item.family][1].push_back(&item);
    std::array<double, kFigures.size()> totals{};
    for (const auto& [family, items] : families) {
        for (const auto& [old, current] : align(items[0], items[1])) {
            const Change& change = changes.emplace_back(
                Change{(current != nullptr ? current : old)->name,
                       old != nullptr && current != nullptr && old->line != current->line ? old->name : "",
                       old != nullptr ? old->cost : nothingIn(before),
                       current != nullptr ? current->cost : nothingIn(after)});
            for (std::size_t i = 0; i < kFigures.size(); ++i)
                totals[i] +=
                    static_cast<double>(std::max(change.before.*kFigures[i], change.after.*kFigures[i]));
        }
    }
    // Bytes and times are made comparable as shares of their totals.
    const auto weightOf = [&totals](const Change& change) {
        double weight = 0;
        for (std::size_t i = 0; i < kFigures.size(); ++i)
            weight += std::abs(static_cast<double>(change.growthOf(kFigures[i]).value_or(0))) /
                      std::max(1.0, totals[i]);
        return weight;
    };
    std::stable_sort(changes.begin(), changes.end(),
                     [&](const Change& a, const Change& b) { return weightOf(a) > weightOf(b); });
    return changes;
}

/// "train.py:12 forward (+4.00 MiB)", for the item of that subject which grew most. Empty if none grew by
/// `least`.
std::string largestGrowth(const Diff& diff, Subject subject, Unit unit, std::int64_t least) {
    const Change* largest = nullptr;
    std::int64_t most = least;
    for (const Change& change : diff.changes[static_cast<std::size_t>(subject)]) {
        const std::int64_t growth =
            unit == Unit::Bytes
                ? change.growthOf(&Cost::atPeak).value_or(change.growthOf(&Cost::allocated).value_or(0))
                : std::max(change.growthOf(&Cost::gpu).value_or(0), change.growthOf(&Cost::cpu).value_or(0));
        if (growth <= most) continue;
        most = growth;
        largest = &change;
    }
    return largest != nullptr ? largest->name + " (+" + formatValue(most, unit) + ")" : "";
}

bool shareAFamily(const std::vector<ProfileItem>& before, const std::vector<ProfileItem>& after) {
    std::set<std::string_view> families;
    for (const ProfileItem& item : before) families.insert(item.family);
    return std::any_of(after.begin(), after.end(),
                       [&](const ProfileItem& item) { return families.contains(item.family); });
}

} // namespace

std::optional<double> Measure::growth() const {
    if (before <= 0 || after == kUnknown) return std::nullopt;
    return 100 * static_cast<double>(after - before) / static_cast<double>(before);
}

std::string Measure::describe() const {
    std::string text = label + (": " + formatValue(before, unit)) + " → " + formatValue(after, unit);
    if (!growth()) return text;
    const std::int64_t tenths = std::llround(std::abs(*growth()) * 10);
    return text + (after < before ? " (-" : " (+") + std::to_string(tenths / 10) + "." +
           std::to_string(tenths % 10) + " %)";
}

Diff diffOf(const Profile& before, const Profile& after) {
    Diff diff{{{{"peak_allocated", "Peak allocated", Unit::Bytes, before.peakAllocated, after.peakAllocated},
                {"peak_reserved", "Peak reserved", Unit::Bytes, before.peakReserved, after.peakReserved},
                {"step_ns", "Step time", Unit::Time, before.stepTime, after.stepTime}}}};
    for (std::size_t i = 0; i < diff.changes.size(); ++i)
        diff.changes[i] = changesOf(before.items[i], after.items[i]);
    constexpr auto kModules = static_cast<std::size_t>(Subject::Modules);
    if (!diff.changes[kModules].empty() && !shareAFamily(before.items[kModules], after.items[kModules])) {
        diff.changes[kModules].clear();
        diff.notes.emplace_back(
            "Modules are not compared, since the runs name them differently. A trace numbers "
            "them by class.");
    }
    if (before.dataWait != kUnknown && after.dataWait != kUnknown) {
        diff.dataWaitGrowth = after.dataWait - before.dataWait;
        diff.outsideOperatorsGrowth = after.outsideOperators - before.outsideOperators;
    }
    if (before.omitsEarlierMemory != after.omitsEarlierMemory)
        diff.notes.emplace_back(
            "A trace leaves out the CPU tensors that were made before the profiler started.");
    if (before.device && after.device && (before.device == kCpu) != (after.device == kCpu))
        diff.notes.emplace_back("One run's memory is on the CPU and the other's on a GPU.");
    if (before.steps == 0 || after.steps == 0) {
        diff.notes.emplace_back(
            before.steps == after.steps
                ? "Neither run has steps, so the figures are totals."
                : "One run has no steps, so its totals stand against the other's figures for one step.");
    }
    return diff;
}

std::vector<std::string> regressionsIn(const Diff& diff, double percent) {
    constexpr std::array kNouns{"site", "module", "operator", "kernel"};
    std::vector<std::string> sentences;
    for (const Measure& measure : {diff.measures[Diff::PeakAllocated], diff.measures[Diff::StepTime]}) {
        if (!(measure.growth() > percent)) continue;
        const std::int64_t growth = measure.after - measure.before;
        std::vector<std::string> culprits;
        for (std::size_t subject = 0; subject < kNouns.size(); ++subject) {
            // Some time always grows by chance.
            const std::int64_t least = measure.unit == Unit::Time ? growth / 20 : 0;
            if (const std::string name =
                    largestGrowth(diff, static_cast<Subject>(subject), measure.unit, least);
                !name.empty())
                culprits.push_back(kNouns[subject] + (" " + name));
        }
        // A CPU that waits for slower kernels is outside operators too.
        const bool isOnGpu = !culprits.empty() && culprits.back().starts_with(kNouns.back());
        if (measure.unit == Unit::Time && diff.dataWaitGrowth > growth / 3) {
            culprits.insert(culprits.begin(),
                            "waiting for data (+" + formatDuration(diff.dataWaitGrowth) + ")");
        } else if (measure.unit == Unit::Time && !isOnGpu && diff.outsideOperatorsGrowth > growth / 3) {
            culprits.insert(culprits.begin(),
                            "code outside operators (+" + formatDuration(diff.outsideOperatorsGrowth) + ")");
        }
        sentences.push_back(measure.describe() + "." +
                            (culprits.empty() ? "" : " What grew most: " + joined(culprits, ", ") + "."));
    }
    return sentences;
}

Table changeTable(const Diff& diff, Subject subject) {
    constexpr std::array kTitles{"Call site", "Module", "Operator", "Kernel"};
    Table table{kTitles[static_cast<std::size_t>(subject)],
                {{"At the peak", Unit::BytesChange, "The change in what it holds at the peak.", false},
                 {"Allocated", Unit::BytesChange, "The change in what it allocates in a step.", false},
                 {"GPU", Unit::TimeChange, "The change in its own GPU time in a step.", false},
                 {"CPU", Unit::TimeChange, "The change in its own CPU time in a step.", false}}};
    table.whyEmpty = "Nothing changed here, or one of the runs does not have these.";
    for (const Change& change : diff.changes[static_cast<std::size_t>(subject)]) {
        Table::Values values{};
        for (std::size_t i = 0; i < kFigures.size(); ++i)
            values[i] = change.growthOf(kFigures[i]).value_or(kUnknownChange);
        if (std::all_of(values.begin(), values.end(),
                        [](std::int64_t value) { return value == 0 || value == kUnknownChange; }))
            continue;
        table.add({change.name,
                   change.name + (change.formerName.empty() ? "" : ", which was " + change.formerName)},
                  values);
    }
    table.matchingRows = table.rows.size();
    return table;
}

} // namespace vramscope
