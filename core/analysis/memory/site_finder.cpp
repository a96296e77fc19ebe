#include "core/analysis/memory/site_finder.h"

#include "core/analysis/labels.h"
#include "core/analysis/steps.h"
#include "core/base/text.h"

namespace vramscope {

/// How well a frame names the place of an allocation.
enum class SiteFinder::Merit : std::uint8_t { None, NativeOperator, AutogradNode, Torch, Package, OwnCode };

namespace {

constexpr std::uint32_t kNotLookedUp = UINT32_MAX;
constexpr std::uint32_t kNoSite = UINT32_MAX - 1;

enum class Home { Native, TorchOrPython, Package, Job };

Home homeOf(const Recording& recording, const StackNode& frame) {
    if (!isPythonFrame(recording.text(frame.file), frame.line)) return Home::Native;
    const std::string path = lowerCase("/" + withForwardSlashes(recording.text(frame.file)));
    if (path.starts_with("/torch/") || contains(path, "-packages/torch/") ||
        contains(path, "/pytorch/torch/") || path.starts_with("/<frozen"))
        return Home::TorchOrPython;
    if (contains(path, "/site-packages/") || contains(path, "/dist-packages/")) return Home::Package;
    return contains(path, "/lib/python3") ? Home::TorchOrPython : Home::Job;
}

} // namespace

bool isLibraryFrame(const Recording& recording, const StackNode& frame) {
    const Home home = homeOf(recording, frame);
    return home != Home::Job &&
           (home != Home::Package || !recording.text(frame.function).ends_with("forward"));
}

std::string frameLabel(const Recording& recording, const StackNode& frame) {
    const std::string_view function = recording.text(frame.function);
    if (isPythonFrame(recording.text(frame.file), frame.line))
        return frameLocation(recording, frame).append(" ").append(function);
    std::string name = shortKernelName(function);
    for (const std::string_view prefix : {"torch::autograd::", "generated::", "at::_ops::"}) {
        if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    return name.ends_with("::apply") || name.ends_with("::call") ? name.substr(0, name.rfind("::")) : name;
}

BlockStack stackOfBlock(const Recording& recording, const MemoryEvent& block) {
    const SliceId forward = block.op ? recording.slices[block.op].forward : SliceId();
    if (forward && recording.slices[forward].stack) return {recording.slices[forward].stack, true};
    const bool isMarked =
        block.stack && recording.text(recording.stacks[block.stack].function) == kBackwardFrame;
    return {isMarked ? recording.stacks[block.stack].parent : block.stack, isMarked};
}

SiteFinder::SiteFinder(const Recording& recording, bool ownCodeOnly)
    : recording_(recording),
      ownCodeOnly_(ownCodeOnly),
      siteOfStack_(2 * (recording.stacks.size() + 1), kNotLookedUp) {}

std::uint32_t SiteFinder::indexOf(const MemoryEvent& block) {
    const BlockStack origin = stackOfBlock(recording_, block);
    std::uint32_t& index = siteOfStack_[2 * origin.stack.raw() + (origin.isOfForward ? 1 : 0)];
    if (index == kNotLookedUp) index = find(origin);
    return index != kNoSite ? index : withoutStack(block);
}

SiteFinder::Merit SiteFinder::meritOf(const StackNode& frame) {
    const auto [entry, isNew] =
        merits_.try_emplace({std::uint64_t{frame.file.raw()} << 32 | frame.function.raw(), frame.line > 0});
    Merit& merit = entry.value();
    if (!isNew) return merit;
    const Home home = homeOf(recording_, frame);
    if (home == Home::Job || (!ownCodeOnly_ && !isLibraryFrame(recording_, frame)))
        return merit = Merit::OwnCode;
    if (home != Home::Native) return merit = home == Home::Package ? Merit::Package : Merit::Torch;
    const std::string_view function = recording_.text(frame.function);
    if (function.starts_with("torch::autograd::") &&
        (contains(function, "Backward") || contains(function, "AccumulateGrad")))
        return merit = Merit::AutogradNode;
    return merit = function.starts_with("at::_ops::") && !contains(function, "::empty")
                       ? Merit::NativeOperator
                       : Merit::None;
}

std::uint32_t SiteFinder::find(BlockStack origin) {
    StackId best;
    Merit highest = Merit::None;
    for (StackId node = origin.stack; node && highest != Merit::OwnCode;
         node = recording_.stacks[node].parent) {
        const Merit merit = meritOf(recording_.stacks[node]);
        if (merit <= highest) continue;
        highest = merit;
        best = node;
    }
    if (!best) return kNoSite;
    return add(best,
               frameLabel(recording_, recording_.stacks[best]) + (origin.isOfForward ? " (backward)" : ""));
}

std::uint32_t SiteFinder::withoutStack(const MemoryEvent& block) {
    SliceId op = block.op;
    while (op && recording_.slices[op].parent && recording_.slices[op].kind != SliceKind::BackwardNode)
        op = recording_.slices[op].parent;
    const StringId name = op ? recording_.slices[op].name : StringId();
    const bool isOlder = block.action != MemoryAction::Alloc;
    const bool isBackward = !name && !isOlder && phaseAt(recording_, block.time) == PhaseKind::Backward;
    const auto [entry, isNew] = stackless_.try_emplace(std::uint64_t{name.raw()} * 4 + (isOlder      ? 2
                                                                                        : isBackward ? 1
                                                                                                     : 0));
    if (isNew) {
        entry.value() = add({}, isOlder      ? kOlderThanRecording
                                : name       ? std::string(recording_.text(name)) + " (no stack)"
                                : isBackward ? "(backward, no stack)"
                                             : "(no stack)");
    }
    return entry->second;
}

std::uint32_t SiteFinder::add(StackId frame, std::string label) {
    const std::string_view file = frame ? recording_.text(recording_.stacks[frame].file) : "";
    const auto [entry, isNew] = indexes_.try_emplace({file, label}, sites_.size());
    if (isNew) sites_.push_back({frame, std::move(label)});
    return entry->second;
}

} // namespace vramscope
