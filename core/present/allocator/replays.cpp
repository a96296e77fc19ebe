#include "core/present/allocator/replays.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/present/words/labels.h"

namespace vramscope {

std::string outcomeOf(const Recording& recording, const Prediction& prediction) {
    const SpaceMemory& memory = recording.memory.at(prediction.space);
    const std::int64_t recorded = std::ssize(memory.ooms);
    const std::string peak = "Peak reserved would be " +
                             std::string(prediction.isEstimate() ? "about " : "") +
                             formatBytes(prediction.peakReserved) + ", against the recorded " +
                             formatBytes(memory.peak.reserved) + ".";
    if (prediction.endsEarly) {
        const MemoryEvent& failure = memory.events[prediction.failures.back()];
        return "The job would run out of memory at " + momentLabel(recording, failure.time) +
               ", asking for " + formatBytes(failure.size) +
               " that it really got. The replay ends there, at a peak of " +
               formatBytes(prediction.peakReserved) + " reserved.";
    }
    if (recorded == 0) return peak + (prediction.limit ? " It would not run out of memory." : "");
    // Within a twentieth of the limit, one more segment would not fit.
    const bool isTight = prediction.limit && prediction.peakReserved > *prediction.limit / 20 * 19;
    if (prediction.ooms() == 0)
        return (recorded == 1 ? "The OOM would not have happened. "
                              : "None of the " + formatCount(recorded, "OOM") + " would have happened. ") +
               peak + (isTight ? " That leaves little room, so a later request may fail instead." : "");
    return (recorded == 1 ? "The OOM"
                          : formatCount(prediction.ooms()) + " of the " + formatCount(recorded, "OOM")) +
           " would still have happened. " + peak;
}

std::vector<std::string> notesOf(const Recording& recording, const Prediction& prediction) {
    constexpr std::array kFlaws{"the recording gives neither streams nor the sizes that were requested",
                                "the history starts with memory already in use", "the history has gaps"};
    const SpaceMemory& memory = recording.memory.at(prediction.space);
    const AllocatorSettings& settings = prediction.scenario.settings;
    std::vector<std::string> notes;
    if (prediction.flaw)
        notes.push_back(
            fmt::format("This is an estimate: {}.", kFlaws[static_cast<std::size_t>(*prediction.flaw)]));
    if (const auto& model = prediction.mismatch)
        notes.push_back(
            fmt::format("This is an estimate: under the job's own settings the model gives a peak of {} and "
                        "{}, where the job had {} and {}.",
                        formatBytes(model->peakReserved), formatCount(model->ooms, "OOM"),
                        formatBytes(memory.peak.reserved), formatCount(std::ssize(memory.ooms))));
    if (prediction.limitSource == Prediction::Limit::None)
        notes.emplace_back("The recording does not give the device's size, so the replay has no limit.");
    if (prediction.limitSource == Prediction::Limit::WholeCapacity)
        notes.emplace_back(
            "The recording does not say what the device holds outside PyTorch, so all of the capacity counts "
            "as usable.");
    if (prediction.limitSource == Prediction::Limit::RecordedPeak)
        notes.emplace_back(
            "The device was full at times, so the replay takes the recorded peak as its size.");
    if (settings.garbageCollectionThreshold > 0 && settings.memoryFraction >= 1)
        notes.emplace_back(
            "PyTorch ignores garbage_collection_threshold unless the process has a memory cap. Add "
            "per_process_memory_fraction:0.95, for example.");
    if (prediction.ooms() < std::ssize(memory.ooms) && !prediction.endsEarly)
        notes.emplace_back(
            "What the job would have allocated after a request that failed is not in the recording, so the "
            "rest of its step may still fail. vramscope plan estimates that.");
    return notes;
}

std::string conclusionOf(const Recording& recording, const Advice& advice) {
    const Prediction& own = advice.trials[0];
    if (!advice.best)
        return own.isEstimate() ? "No allocator setting helped in a replay, which is only an estimate."
                                : "No allocator setting helped in a replay.";
    const Prediction& best = advice.trials[*advice.best];
    const std::string& text = best.scenario.settings.text;
    // Where both are set, PyTorch reads this one, and it is the only one that every version knows.
    const std::string& known = recording.metadata.allocConfVariable;
    const std::string variable = known.empty() ? "PYTORCH_CUDA_ALLOC_CONF" : known;
    std::string conclusion =
        (text.empty() ? "Unset " + variable : "Set " + variable + "=" + shellCommand({text})) + ". " +
        outcomeOf(recording, best);
    if (own.retries > 0)
        conclusion +=
            " Retries would go from " + formatCount(own.retries) + " to " + formatCount(best.retries) + ".";
    return conclusion +
           (best.isEstimate() ? " That is an estimate from a replay." : " That is from a replay.");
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
