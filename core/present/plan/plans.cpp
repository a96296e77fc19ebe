#include "core/present/plan/plans.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"
#include "core/present/words/labels.h"

namespace vramscope {
namespace {

using plan::Note;
using plan::Outcome;

std::string inWords(const std::vector<std::string>& parts) {
    if (parts.size() < 2) return joined(parts, "");
    return joined({parts.begin(), parts.end() - 1}, ", ") + " and " + parts.back();
}

std::string percentOf(double share) {
    return share < 0.005 ? "under 1 %" : fmt::format("{:.0f} %", 100 * share);
}

std::string checkpointingLabel(const Outcome& outcome) {
    constexpr std::size_t kMostPatterns = 3;
    std::vector<std::string> patterns = outcome.changes.checkpoint;
    if (patterns.size() > kMostPatterns) patterns = {patterns.front(), "…", patterns.back()};
    return fmt::format("checkpointing of {} ({})", formatCount(std::ssize(outcome.checkpointed), "module"),
                       joined(patterns, ", "));
}

std::string fitLine(const Outcome& outcome) {
    if (!outcome.limit) return outcome.fits == false ? "It does not fit." : "";
    const std::string room = "the " + formatBytes(*outcome.limit) + " that PyTorch can get";
    if (outcome.fits) return (*outcome.fits ? "It fits in " : "It does not fit in ") + room + ".";
    if (outcome.has(Note::Leak) || outcome.isLowerBound())
        return "Whether it fits in " + room + " cannot be said.";
    return "It is too close to " + room + " to say that it fits.";
}

std::string wordsOf(Note note, const plan::Planner& planner) {
    switch (note) {
    case Note::StepFromEarlier:
        return "This is an estimate: what the failed step never reached follows the step before it. A later, "
               "larger sample would need more.";
    case Note::StepGuessed:
        return "This is an estimate: no earlier step is like it, so what the failed one never reached is "
               "worked out from "
               "the parameters and from what did run. A recording of a smaller "
               "batch gives a closer one.";
    case Note::StepUnknown:
        return "This is only a lower bound: the recording does not show how much the failed work would have "
               "gone on to need. Record a run that is small enough to finish.";
    case Note::NoStep:
        return "This is only a lower bound: the recording has no step of training, and no repeated call of a "
               "model.";
    case Note::OptimizerAssumed:
        return "The optimizer never ran, and is taken to be AdamW. Name another with --optimizer.";
    case Note::Leak:
        return "Memory grows from step to step, so the job may outgrow any plan. vramscope diagnose says "
               "whether that is a leak.";
    case Note::StartsLate:
        return "This is an estimate: the history starts with memory already in use.";
    case Note::HasGaps:
        return "This is an estimate: the history has gaps, or lacks the sizes that were requested.";
    case Note::BatchByFlow:
        return fmt::format("The batch is taken to be the first dimension of the model's input, {}.",
                           planner.resizer().inputShapes().at(0));
    case Note::BatchIsNotFirst:
        return fmt::format(
            "The stated batch is not the first dimension of the model's input, {}. Check that it is meant.",
            planner.resizer().inputShapes().at(0));
    case Note::BatchBySize:
        return "A part of the batch is an estimate from the blocks' sizes alone. For a closer one, record "
               "two batch sizes, or one at --level full.";
    case Note::OtherSizesLeftOut:
        return "Steps of another size than the stated one are left out.";
    case Note::FarFromRecorded:
        return "This is an estimate: it is more than 8 times the recorded batch, or 4 times the sequence.";
    case Note::NothingToCheckpoint:
        return "Those modules keep nothing for backward but their inputs and outputs, or are checkpointed "
               "already.";
    case Note::NothingToDrop:
        return "Nothing of weight is held at the peak without being read again.";
    case Note::Sharding:
        return "The figures are for one rank with the same batch, under fully_shard() on each layer and on "
               "the model. NCCL's own buffers come on top.";
    case Note::Workspaces:
        return "The workspaces of cuDNN and cuBLAS may change with shapes and types, which is not predicted.";
    case Note::NoLimit:
        return "The recording does not give the device's size. State it with --capacity to learn whether "
               "this fits.";
    case Note::ContextUnknown:
        return "The recording does not say what the device holds outside PyTorch, so room is kept for a CUDA "
               "context.";
    }
    return {};
}

/// A type or a setting keeps its spelling.
std::string startingInCapitals(std::string text) {
    if (!text.empty() && !text.starts_with("bf16") && !contains(text.substr(0, text.find(' ')), ":"))
        text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    return text;
}

} // namespace

const char* optimizerLabel(plan::OptimizerKind kind) {
    constexpr std::array kLabels{"SGD without momentum", "SGD with momentum", "AdamW", "fused AdamW",
                                 "8-bit AdamW"};
    return kLabels.at(static_cast<std::size_t>(kind));
}

std::string changesLabel(const Outcome& outcome) {
    const plan::Changes& changes = outcome.changes;
    std::vector<std::string> parts;
    if (changes.sizes.batch != 0) parts.push_back("a batch of " + formatCount(changes.sizes.batch));
    if (changes.batchParts > 1) parts.push_back(fmt::format("1/{} of the batch", changes.batchParts));
    if (changes.sizes.sequence != 0) parts.push_back("a sequence of " + formatCount(changes.sizes.sequence));
    if (changes.dropsUnread) parts.emplace_back("dropping what is held too long");
    if (!changes.checkpoint.empty()) parts.push_back(checkpointingLabel(outcome));
    if (changes.optimizer) parts.emplace_back(optimizerLabel(*changes.optimizer));
    if (changes.usesBf16) parts.emplace_back("bf16 autocast");
    if (changes.shards > 1) parts.push_back("FSDP over " + formatCount(changes.shards, "rank"));
    if (changes.settings) parts.push_back(settingsLabel(changes.settings));
    if (changes.capacity) parts.push_back("a device of " + formatBytes(*changes.capacity));
    return parts.empty() ? "no change" : inWords(parts);
}

std::vector<std::string> flagsOf(const plan::Changes& changes, plan::Sizes recorded) {
    std::vector<std::string> flags;
    const auto add = [&flags](const char* flag, std::string value) {
        flags.insert(flags.end(), {flag, std::move(value)});
    };
    if (changes.sizes.batch != 0) add("--batch", fmt::format("{}:{}", recorded.batch, changes.sizes.batch));
    if (changes.sizes.sequence != 0)
        add("--sequence", fmt::format("{}:{}", recorded.sequence, changes.sizes.sequence));
    if (changes.dropsUnread) flags.emplace_back("--drop-unread");
    for (const std::string& pattern : changes.checkpoint) add("--checkpoint", pattern);
    if (changes.optimizer) add("--optimizer", std::string(keyOf(*changes.optimizer)));
    if (changes.usesBf16) add("--precision", "bf16");
    if (changes.shards > 1) add("--shard", std::to_string(changes.shards));
    if (changes.settings) add("--alloc-conf", changes.settings->text);
    if (changes.capacity) add("--capacity", std::to_string(*changes.capacity));
    return flags;
}

std::vector<std::string> linesOn(const plan::Planner& planner, const Outcome& outcome) {
    const MemoryTotals& recorded = planner.memory().peak;
    const char* manner = outcome.isLowerBound() ? "at least " : outcome.isEstimate() ? "about " : "";
    const auto line = [&](const char* total, std::int64_t bytes, std::int64_t before) {
        return fmt::format("Peak {}: {}{} (recorded: {}).", total, manner, formatBytes(bytes),
                           formatBytes(before));
    };
    std::vector<std::string> lines{line("allocated", outcome.peak.allocated, recorded.allocated)};
    if (!planner.space().isHost())
        lines.push_back(line("reserved", outcome.peak.reserved, recorded.reserved));
    if (std::string fit = fitLine(outcome); !fit.empty()) lines.push_back(std::move(fit));
    if (outcome.error > 0 && !outcome.isLowerBound())
        lines.push_back(fmt::format("Allow for an error of {}.", percentOf(outcome.error)));
    if (outcome.extraTime > 0)
        lines.push_back(
            fmt::format("Recomputation adds about {} to a step.", percentOf(outcome.extraTime.value_or(0))));
    return lines;
}

std::vector<std::string> notesOn(const plan::Planner& planner, const Outcome& outcome) {
    std::vector<std::string> notes;
    notes.reserve(outcome.notes.size());
    for (const Note note : outcome.notes) notes.push_back(wordsOf(note, planner));
    return notes;
}

const char* headingOf(const plan::Options& options) {
    return options.needsRoom() ? "To make it fit" : "To lower the peak";
}

Table optionsTable(const plan::Options& options, bool isOnHost) {
    Table table{.nameTitle = headingOf(options),
                .headings = {{"Allocated", Unit::Bytes, "The predicted peak"},
                             {"Reserved", Unit::Bytes, "The predicted peak"},
                             {"Saves", Unit::Bytes,
                              "Of the peak allocated, or of the peak reserved for an allocator setting"},
                             {"Extra time", Unit::Share,
                              "As a share of a step. A dash where the recording cannot tell.", false}}};
    for (const auto* list : {&options.ranked, &options.notEnough}) {
        for (Outcome outcome : *list) {
            outcome.changes.capacity.reset(); // It is the same in every row.
            const std::string label = startingInCapitals(changesLabel(outcome)) +
                                      (outcome.changes.changesJob() ? "" : " (saves reserved)") +
                                      (list == &options.ranked ? ""
                                       : outcome.fits == false ? ": not enough"
                                                               : ": may not be enough");
            table.add({label, label},
                      {outcome.peak.allocated, isOnHost ? kUnknown : outcome.peak.reserved,
                       plan::savedBy(options, outcome),
                       outcome.extraTime ? std::llround(*outcome.extraTime * 10'000) : kUnknown});
        }
    }
    table.matchingRows = table.rows.size();
    table.whyEmpty = "No change that can be predicted from this recording lowers the peak.";
    if (options.needsRoom() && options.ranked.empty() && !table.rows.empty())
        table.note = "No change is sure to make it fit.";
    return table;
}

std::string promiseOf(const Outcome& outcome) {
    Outcome named = outcome;
    named.changes.capacity.reset();
    return fmt::format(
        "{} would bring the peak to about {}{}.", startingInCapitals(changesLabel(named)),
        formatBytes(outcome.peak.allocated),
        outcome.extraTime > 0 ? ", for " + percentOf(outcome.extraTime.value_or(0)) + " more time" : "");
}

std::string promiseOf(const plan::Options& options) {
    constexpr std::size_t kNamed = 2;
    std::vector<std::string> ways;
    for (Outcome outcome : options.ranked) {
        outcome.changes.capacity.reset();
        if (ways.size() == kNamed || !outcome.changes.changesJob()) continue;
        ways.push_back(fmt::format(
            "{}, at {}{}", changesLabel(outcome), formatBytes(outcome.peak.allocated),
            outcome.extraTime > 0 ? " and " + percentOf(outcome.extraTime.value_or(0)) + " more time" : ""));
    }
    return fmt::format("The whole step needs an estimated {}.{} See vramscope plan.",
                       formatBytes(options.unchanged.peak.allocated),
                       ways.empty() ? "" : " It would fit with " + joined(ways, "; or with ") + ".");
}

} // namespace vramscope
