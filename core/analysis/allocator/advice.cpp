#include "core/analysis/allocator/advice.h"

#include <future>

#include "core/analysis/memory/segment_map.h"
#include "core/base/text.h"
#include "core/store/alloc_conf.h"

namespace vramscope {
namespace {

constexpr std::array kCandidates{"",
                                 "expandable_segments:True",
                                 "max_split_size_mb:32",
                                 "max_split_size_mb:128",
                                 "max_split_size_mb:512",
                                 "roundup_power2_divisions:4"};

bool isClearlyBetter(const Prediction& trial, const Prediction& before) {
    if (trial.endsEarly) return false;
    if (trial.ooms() != before.ooms()) return trial.ooms() < before.ooms() && !before.endsEarly;
    if (trial.ooms() > 0) return false;
    return before.retries > 0 ? trial.retries <= before.retries / 2
                              : trial.retries == 0 && trial.peakReserved <= before.peakReserved / 10 * 9;
}

} // namespace

Advice adviceFrom(const WhatIf& whatIf) {
    const auto costOf = [](const Prediction& trial) {
        return std::tuple(trial.ooms(), trial.retries, trial.peakReserved);
    };
    Advice advice{{whatIf.predict({whatIf.recordedSettings()})}};
    std::vector<std::future<Prediction>> running;
    for (const char* text : kCandidates) {
        if (text != whatIf.recordedSettings().text)
            running.push_back(std::async(std::launch::async,
                                         [&whatIf, text] { return whatIf.predict({parseAllocConf(text)}); }));
    }
    // After a late start, any setting would seem to help, merely by losing the old cache.
    const Prediction afresh = whatIf.predictAfresh();
    Prediction recorded{.peakReserved = whatIf.memory().peak.reserved, .retries = advice.trials[0].retries};
    for (const MemoryEventId oom : whatIf.memory().ooms) recorded.failures.push_back(oom);
    for (std::future<Prediction>& result : running) {
        const Prediction& trial = advice.trials.emplace_back(result.get());
        if (isClearlyBetter(trial, recorded) && isClearlyBetter(trial, afresh) &&
            (!advice.best || costOf(trial) < costOf(advice.trials[*advice.best])))
            advice.best = advice.trials.size() - 1;
    }
    return advice;
}

std::string conclusionOf(const Recording& recording, const Advice& advice) {
    const Prediction& own = advice.trials[0];
    if (!advice.best)
        return own.isEstimate ? "No allocator setting helped in a replay, which is only an estimate."
                              : "No allocator setting helped in a replay.";
    const Prediction& best = advice.trials[*advice.best];
    const std::string& text = best.scenario.settings.text;
    std::string conclusion =
        (text.empty() ? "Unset PYTORCH_CUDA_ALLOC_CONF. " : "Set PYTORCH_CUDA_ALLOC_CONF=" + text + ". ") +
        verdictOf(recording, best);
    if (own.retries > 0)
        conclusion +=
            " Retries would go from " + formatCount(own.retries) + " to " + formatCount(best.retries) + ".";
    return conclusion + (best.isEstimate ? " That is an estimate from a replay." : " That is from a replay.");
}

Table trialsTable(const std::vector<Prediction>& trials) {
    Table table{"Setting",
                {{"Peak reserved", Unit::Bytes, "The most that the allocator would take from the device."},
                 {"Retries", Unit::Count, "How often it would give back its cache and then succeed.", false},
                 {"OOMs", Unit::Count, "How often memory would run out.", false}}};
    for (const Prediction& trial : trials) {
        std::string name = settingsLabel(trial.scenario.settings);
        if (trial.scenario.capacity) name += ", on " + formatBytes(*trial.scenario.capacity);
        if (table.rows.empty()) name += " (as recorded)";
        if (trial.endsEarly) name += " (ends early)";
        table.add({name, name}, {trial.peakReserved, trial.retries, trial.ooms()});
    }
    return table;
}

} // namespace vramscope
