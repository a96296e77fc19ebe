#include "core/analysis/plan/options.h"

#include "core/analysis/plan/module_calls.h"
#include "core/base/text.h"
#include "core/torch/alloc_conf.h"

namespace vramscope::plan {
namespace {

class OptionSearch {
public:
    OptionSearch(const Planner& planner, const Changes& given)
        : planner_(planner), given_(given), layers_(planner.layers()), options_{planner.predict(given)} {}

    Options run() {
        const bool isAdam =
            planner_.optimizer() == OptimizerKind::AdamW || options_.unchanged.has(Note::OptimizerAssumed);
        const AllocatorSettings settings = given_.settings.value_or(planner_.settings());
        const auto expandable = settings.expandableSegments || planner_.space().isHost()
                                    ? std::nullopt
                                    : withOption(settings, "expandable_segments:True");
        if (expandable) consider(attempt(with(&Changes::settings, expandable)), 0);
        if (!planner_.unread().empty()) consider(attempt(with(&Changes::dropsUnread, true)), 0);
        if (isAdam) consider(attempt(with(&Changes::optimizer, OptimizerKind::Fused)), 0);
        consider(withFewestLayers(given_));
        consider(withSmallerBatch(given_));
        consider(attempt(with(&Changes::usesBf16, true)));
        if (isAdam) consider(attempt(with(&Changes::optimizer, OptimizerKind::EightBit)));
        consider(withFewestShards(given_));
        if (options_.needsRoom() && options_.ranked.empty()) combine(isAdam);
        std::ranges::stable_sort(options_.ranked, {}, [this](const Outcome& each) { return rankOf(each); });
        std::ranges::stable_sort(options_.notEnough, {},
                                 [](const Outcome& each) { return each.peak.allocated; });
        return std::move(options_);
    }

private:
    template <class Member, class Value>
    Changes with(Member Changes::*member, const Value& value) const {
        Changes changes = given_;
        changes.*member = value;
        return changes;
    }

    std::optional<Outcome> attempt(const Changes& changes) const {
        try {
            return planner_.predict(changes);
        } catch (const Refusal&) {
            return std::nullopt;
        }
    }

    static bool surelyFits(const std::optional<Outcome>& outcome) { return outcome && outcome->fits == true; }

    void consider(std::optional<Outcome> outcome, std::optional<double> extraTime = {}) {
        if (!outcome) return;
        if (extraTime) outcome->extraTime = extraTime;
        const bool saves =
            savedBy(options_, *outcome) > options_.unchanged.peak.allocated / kWorthNamingFromOneIn;
        if (options_.needsRoom() ? surelyFits(outcome) : saves) {
            options_.ranked.push_back(std::move(*outcome));
        } else if (saves) {
            options_.notEnough.push_back(std::move(*outcome));
        }
    }

    /// Changes that keep the results come before those that round differently, and more devices come last.
    std::tuple<int, double, std::int64_t> rankOf(const Outcome& outcome) const {
        const Changes& changes = outcome.changes;
        if (!options_.needsRoom()) return {0, 0, changes.changesJob() ? outcome.peak.allocated : INT64_MAX};
        const int harm = changes.shards > 1                                                 ? 2
                         : changes.usesBf16 || changes.optimizer == OptimizerKind::EightBit ? 1
                                                                                            : 0;
        return {harm, outcome.extraTime.value_or(1), outcome.peak.reserved};
    }

    std::optional<Outcome> withFewestLayers(Changes changes) const {
        const auto withFirst = [&](std::size_t count) {
            changes.checkpoint = patternsFor(std::span(layers_).first(count), layers_);
            return attempt(changes);
        };
        if (layers_.empty()) return std::nullopt;
        std::optional<Outcome> best = withFirst(layers_.size());
        for (std::size_t tooFew = 0, enough = layers_.size();
             options_.needsRoom() && surelyFits(best) && tooFew + 1 < enough;) {
            const std::size_t middle = (tooFew + enough) / 2;
            std::optional<Outcome> outcome = withFirst(middle);
            (surelyFits(outcome) ? enough : tooFew) = middle;
            if (enough == middle) best = std::move(outcome);
        }
        return best;
    }

    /// Gradient accumulation needs equal parts.
    std::optional<Outcome> withSmallerBatch(Changes changes) const {
        constexpr std::int64_t kMostParts = 64;
        const std::int64_t batch = planner_.resizer().sizes().batch;
        std::optional<Outcome> outcome;
        for (const bool isExact : {true, false}) {
            for (std::int64_t parts = 2; parts <= (batch > 0 ? batch : kMostParts) &&
                                         (!isExact || planner_.resizer().canScale(Axis::Batch));
                 parts *= 2) {
                changes.sizes.batch = isExact ? batch / parts : 0;
                changes.batchParts = isExact ? 1 : parts;
                outcome = attempt(changes);
                if (!outcome || !options_.needsRoom() || surelyFits(outcome) || outcome->isLowerBound() ||
                    outcome->has(Note::Leak))
                    break;
            }
            if (outcome) break;
        }
        if (outcome) outcome->extraTime.reset();
        return outcome;
    }

    std::optional<Outcome> withFewestShards(Changes changes) const {
        std::optional<Outcome> outcome;
        for (changes.shards = options_.needsRoom() ? 2 : kRanksOfMachine;
             changes.shards <= kRanksOfMachine && !surelyFits(outcome); changes.shards *= 2)
            outcome = attempt(changes);
        if (outcome) outcome->extraTime.reset();
        return outcome;
    }

    /// No one change is enough, so each that helps is added to the next until they are.
    void combine(bool isAdam) {
        Changes changes = given_;
        const auto helps = [this](const auto& test) {
            return std::ranges::any_of(options_.notEnough,
                                       [&](const Outcome& each) { return test(each.changes); });
        };
        changes.dropsUnread = helps([](const Changes& each) { return each.dropsUnread; });
        if (isAdam) changes.optimizer = OptimizerKind::Fused;
        const auto keeps = [this](std::optional<Outcome> outcome) {
            if (surelyFits(outcome)) options_.ranked.push_back(std::move(*outcome));
            return !options_.ranked.empty();
        };
        if (keeps(withFewestLayers(changes))) return;
        if (helps([](const Changes& each) { return !each.checkpoint.empty(); }))
            changes.checkpoint = patternsFor(layers_, layers_);
        if (keeps(withSmallerBatch(changes))) return;
        if (isAdam) changes.optimizer = OptimizerKind::EightBit;
        if (keeps(attempt(changes)) || keeps(withSmallerBatch(changes))) return;
        if (isAdam) changes.optimizer = OptimizerKind::Fused;
        keeps(withFewestShards(changes));
    }

    const Planner& planner_;
    const Changes& given_;
    const std::vector<std::string> layers_;
    Options options_;
};

} // namespace

Outcome largestThatFits(const Planner& planner, Changes changes, Axis axis) {
    planner.resizer().requireScalable(axis);
    const auto at = [&](std::int64_t size) {
        (axis == Axis::Batch ? changes.sizes.batch : changes.sizes.sequence) = size;
        return planner.predict(changes);
    };
    std::int64_t fitting = 0, tooLarge = 0,
                 size = std::max<std::int64_t>(1, planner.resizer().sizes().on(axis));
    Outcome best;
    do {
        Outcome outcome;
        try {
            outcome = at(size);
        } catch (const Refusal&) {
            if (fitting == 0) throw;
            outcome.limit = best.limit; // A doubt grows with the size, and only ends the search.
        }
        if (!outcome.limit) throw Refusal(Refusal::Reason::NoLimit);
        (outcome.fits == true ? fitting : tooLarge) = size;
        if (fitting == size || fitting == 0) best = std::move(outcome);
        size = tooLarge == 0 ? std::min(2 * fitting, kLargestSize) : (fitting + tooLarge) / 2;
    } while (size > fitting);
    return best;
}

std::int64_t savedBy(const Options& options, const Outcome& option) {
    const auto total = option.changes.changesJob() ? &Level::allocated : &Level::reserved;
    return std::max<std::int64_t>(0, options.unchanged.peak.*total - option.peak.*total);
}

Options optionsFor(const Planner& planner, const Changes& given) {
    return OptionSearch(planner, given).run();
}

std::vector<std::string> patternsFor(std::span<const std::string> chosen,
                                     std::span<const std::string> layers) {
    std::map<std::string_view, std::vector<std::string_view>> byStem;
    for (const std::string& path : chosen)
        byStem[withoutNumber(path)].push_back(std::string_view(path).substr(withoutNumber(path).size()));
    std::vector<std::string> patterns;
    for (auto& [stem, numbers] : byStem) {
        const auto all = std::ranges::count(layers, stem, withoutNumber);
        if ((stem.ends_with('.') || stem.ends_with('#')) && numbers.size() > 1 &&
            std::ssize(numbers) == all) {
            patterns.push_back(patternOf(stem) + "*");
            continue;
        }
        std::map<std::string_view, std::string> lastDigits; // By the digits before.
        std::ranges::sort(numbers);
        for (const std::string_view number : numbers) {
            const std::size_t last = number.empty() ? 0 : number.size() - 1;
            lastDigits[number.substr(0, last)] += number.substr(last);
        }
        for (const auto& [tens, digits] : lastDigits) {
            const bool isRange =
                digits.size() > 2 && digits.back() - digits.front() + 1 == std::ssize(digits);
            patterns.push_back(patternOf(stem).append(tens).append(
                digits.size() < 2 ? digits
                : isRange         ? std::string{'[', digits.front(), '-', digits.back(), ']'}
                                  : "[" + digits + "]"));
        }
    }
    return patterns;
}

} // namespace vramscope::plan
