#include "core/present/plan/refusals.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace vramscope {

std::string reasonFor(const plan::Refusal& refusal) {
    using Reason = plan::Refusal::Reason;
    const bool isBatch = refusal.axis == plan::Axis::Batch;
    const char* size = isBatch ? "batch size" : "sequence length";
    const std::string twoRuns = fmt::format("record a second run with another {}, and give both, as in {}",
                                            size, isBatch ? "--batch 2,6:48" : "--sequence 128,256:1024");
    const std::vector<std::string>& examples = refusal.examples;
    const std::string inputs =
        examples.empty() ? "" : " The model's input is " + joined(examples, ", ") + ".";
    switch (refusal.reason) {
    case Reason::NoWholeStep:
        return "The recording has no whole step. Record three or more.";
    case Reason::NoRecordedSize:
        return fmt::format("State the {} that was recorded.", size);
    case Reason::NeedsFlowOrRuns:
        return fmt::format(
            "One run without data flow does not show which blocks grow with the {}. Record at --level full, "
            "or {}.",
            size, twoRuns);
    case Reason::SizeOfOne:
        return fmt::format(
            "A {} of 1 cannot be told from the other dimensions of that size. Record a larger one at --level "
            "full, or {}.",
            size, twoRuns);
    case Reason::NoSuchDimension:
        return fmt::format(
            "Nothing of weight in forward has a dimension of {}.{} Check the {} that you stated, or {}.",
            refusal.number, inputs, size, twoRuns);
    case Reason::AmbiguousSize:
        return fmt::format(
            "The {} of {} cannot be told from another dimension, or from a product of some.{} State both the "
            "batch and the sequence, record at --level full with a size that nothing else has, or {}.",
            size, refusal.number, inputs, twoRuns);
    case Reason::SizeGetsLost:
        return fmt::format(
            "Too few activations could be traced back to a {} of {}.{} Check that number, or {}.", size,
            refusal.number, inputs, twoRuns);
    case Reason::Recurrence:
        return "The job goes through the sequence token by token, so a longer one makes more blocks and not "
               "larger ones. That cannot be predicted. Record the length that you want, with a small batch.";
    case Reason::PrecisionOfCompiled:
        return "Compiled kernels do not show which tensors they read. Record the job without torch.compile.";
    case Reason::NothingToLower:
        return "Nothing that autocast lowers ran in float32. The job is in 16 bits or under autocast "
               "already.";
    case Reason::UnseenShapes:
        return fmt::format(
            "Compiled code or an extension makes too many blocks whose shapes no operator shows. Instead, "
            "{}.",
            twoRuns);
    case Reason::RunsDiffer:
        return "Too many of the runs' blocks do not differ as the stated sizes do. Give runs of one job, "
               "with their sizes in the order of the files.";
    case Reason::RunsChangeAlike:
        return "Between these runs the batch and the sequence change in ways that cannot be told apart. Add "
               "a run in which only one of them differs.";
    case Reason::OtherNumberOfSizes:
        return fmt::format(
            "Several values for one file must be the sizes of its steps, and the steps that were looked at "
            "have {}.",
            formatCount(refusal.number, "size"));
    case Reason::PrecisionNeedsFlow:
        return "Which tensors autocast would lower shows only in the data flow. Record at --level full.";
    case Reason::DropNeedsFlow:
        return "When a block is last read shows only in the data flow. Record at --level full.";
    case Reason::NoModules:
        return "The recording shows no calls of modules. Record with stacks.";
    case Reason::NoSuchModule:
        return fmt::format(
            "No module that ran matches \"{}\".{}", examples.at(0),
            examples.size() < 2
                ? ""
                : fmt::format(" Its layers have names such as {}.{}",
                              joined({examples.begin() + 1, examples.end()}, ", "),
                              contains(examples[1], "#")
                                  ? " For their paths, record with vramscope at the default level."
                                  : ""));
    case Reason::NoTraining:
        return "The recording shows no backward pass. Record a few steps of training, with stacks.";
    case Reason::NoGradients:
        return "The recording does not show which blocks are gradients. Record the job from its start.";
    case Reason::AlreadySharded:
        return "The job uses FSDP already. Record it without, at a size that fits, to plan for other numbers "
               "of ranks.";
    case Reason::NoLimit:
        return "The recording does not give the device's size. State it with --capacity.";
    }
    return {};
}

} // namespace vramscope
