#include "app/cli/plan_command.h"

#include <CLI/App.hpp>
#include <iostream>

#include "app/cli/commands.h"
#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/present/plan/refusals.h"
#include "core/present/words/labels.h"
#include "core/present/words/why_missing.h"
#include "core/report/plan.h"

namespace vramscope::cli {
namespace {

void addSizeOption(CLI::App& command, const char* flag, SizeRequest& request, const char* description) {
    const auto set = [flag, &request](const std::string& text) {
        try {
            request = parseSizeRequest(text);
        } catch (const Error& error) {
            throw CLI::ValidationError(flag, error.what());
        }
    };
    command.add_option_function<std::string>(flag, set, description)->type_name("FROM:TO");
}

PlanAnswer answerFor(const PlanRequest& request, std::span<const plan::Run> runs, MemorySpace space) {
    PlanAnswer answer{std::make_shared<const plan::Planner>(runs, space)};
    plan::Changes changes = request.changes;
    changes.sizes = {request.batch.wanted, request.sequence.wanted};
    // "--batch 32" says what was recorded, and is easily taken for a wish.
    for (const auto& [axis, sizes] :
         {std::pair(plan::Axis::Batch, &request.batch), {plan::Axis::Sequence, &request.sequence}}) {
        if (sizes->recorded.size() != 1 || changes.sizes != plan::Sizes() || request.batch.wantsLargest ||
            request.sequence.wantsLargest)
            continue;
        if (answer.planner->hasFlow() && sizes->recorded[0] > 1)
            answer.planner->resizer().requireScalable(axis);
        note(std::to_string(sizes->recorded[0]) +
             " is taken as the size that was recorded. For another size, write FROM:TO.");
    }
    if (request.batch.wantsLargest || request.sequence.wantsLargest) {
        answer.maximised = request.batch.wantsLargest ? plan::Axis::Batch : plan::Axis::Sequence;
        answer.outcome = largestThatFits(*answer.planner, changes, *answer.maximised);
    } else if (changes.changesJob()) {
        answer.outcome = answer.planner->predict(changes);
    } else {
        answer.outcome = answer.options.emplace(optionsFor(*answer.planner, changes)).unchanged;
    }
    return answer;
}

} // namespace

void addPlanOptions(CLI::App& command, PlanRequest& request) {
    plan::Changes& changes = request.changes;
    command.add_option("file", request.paths, "Recordings or snapshots of one job, at different sizes")
        ->required();
    addSizeOption(command, "--batch", request.batch,
                  "Each file's batch size, and the new one: 8:32, 2,6:48 or 8:max");
    addSizeOption(command, "--sequence", request.sequence, "The same for the sequence length");
    command
        .add_option("--checkpoint", changes.checkpoint,
                    "Checkpoint the outermost modules whose path or class matches; may be repeated")
        ->allow_extra_args(false)
        ->type_name("GLOB");
    const auto setOptimizer = [&changes](const std::string& name) {
        changes.optimizer = plan::optimizerNamed(name);
        if (!changes.optimizer)
            throw CLI::ValidationError("--optimizer takes sgd, momentum, adamw, fused or 8bit, not \"" +
                                       name + "\"");
    };
    command
        .add_option_function<std::string>("--optimizer", setOptimizer,
                                          "sgd, momentum (SGD with it), adamw, fused (AdamW) or 8bit (AdamW)")
        ->type_name("NAME");
    command
        .add_option_function<std::string>(
            "--precision", [&changes](const std::string&) { changes.usesBf16 = true; },
            "Run forward under autocast")
        ->check(CLI::IsMember({"bf16"}));
    command.add_option("--shard", changes.shards, "Use FSDP over this many ranks")
        ->check(CLI::Range(std::int64_t{1}, plan::kLargestSize, ""))
        ->type_name("N");
    command.add_flag("--drop-unread", changes.dropsUnread,
                     "Free what is held at the peak but never read again");
    command.callback([&request] {
        if (request.changes.capacity && *request.changes.capacity < 1 << 20)
            throw CLI::ValidationError("--capacity needs a unit, as in 80GiB");
        if (request.batch.wantsLargest && request.sequence.wantsLargest)
            throw CLI::ValidationError("Only one of --batch and --sequence can end in max");
    });
}

int printPlan(const PlanRequest& request, bool asJson) {
    std::vector<RecordingPtr> recordings;
    recordings.reserve(request.paths.size());
    for (const std::string& path : request.paths) recordings.push_back(open({{path}}));
    const std::vector<plan::Run> runs = runsOf(recordings, request.batch, request.sequence);
    const Recording& first = *recordings[0];
    const std::optional<MemorySpace> main = mainSpace(first);
    for (std::size_t i = 0; i < recordings.size(); ++i) {
        if (const auto lack = plan::lackOfPlan(*recordings[i], mainSpace(*recordings[i])))
            throw Error("Cannot plan from " + request.paths[i] + ". " + whyMissing(*recordings[i], lack));
        if (plan::lackOfPlan(*recordings[i], main))
            throw Error("Cannot plan from " + request.paths[i] + ". It ran on another device than " +
                        request.paths[0] + ".");
    }
    std::vector<PlanAnswer> answers;
    for (const auto& [space, memory] : first.memory) {
        const auto lacksIt = [space = space](const RecordingPtr& each) {
            return plan::lackOfPlan(*each, space).has_value();
        };
        if (space != main && (space.isHost() || space.allocator != Allocator::Torch ||
                              std::ranges::any_of(recordings, lacksIt)))
            continue;
        try {
            answers.push_back(answerFor(request, runs, space));
        } catch (const plan::Refusal& refusal) {
            if (space == main)
                throw Error("Cannot plan from " + joined(request.paths, " and ") + ". " + reasonFor(refusal));
            note(spaceLabel(first, space) + " is left out. " + reasonFor(refusal));
        }
    }
    std::cout << (asJson ? planJson(answers) : planText(answers)) << std::flush;
    for (const RecordingPtr& recording : recordings) {
        if (!asJson) sayWarnings(*recording);
    }
    return kDone;
}

} // namespace vramscope::cli
