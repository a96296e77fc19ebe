#include "core/analysis/memory/site_finder.h"

#include "core/analysis/query/steps.h"
#include "core/torch/frames.h"

namespace vramscope {

/// How well a frame names the place of an allocation, from worst to best.
enum class SiteFinder::Merit : std::uint8_t { None, NativeOperator, AutogradNode, Torch, Package, OwnCode };

namespace {

constexpr std::uint32_t kNotLookedUp = UINT32_MAX;
constexpr std::uint32_t kNoSite = UINT32_MAX - 1;

} // namespace

bool isLibraryFrame(const Recording& recording, const StackNode& frame) {
    const FrameHome home = homeOf(recording.text(frame.file), frame.line);
    return home != FrameHome::Job &&
           (home != FrameHome::Package || !recording.text(frame.function).ends_with("forward"));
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
    const FrameHome home = homeOf(recording_.text(frame.file), frame.line);
    if (home == FrameHome::Job || (!ownCodeOnly_ && !isLibraryFrame(recording_, frame)))
        return merit = Merit::OwnCode;
    if (home != FrameHome::Native) return merit = home == FrameHome::Package ? Merit::Package : Merit::Torch;
    const std::string_view function = recording_.text(frame.function);
    if (isAutogradNodeFrame(function)) return merit = Merit::AutogradNode;
    return merit = isOperatorFrame(function) ? Merit::NativeOperator : Merit::None;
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
    Site site = siteOfFrame(recording_, recording_.stacks[best]);
    site.isBackward = origin.isOfForward;
    site.frame = best;
    return add(std::move(site));
}

std::uint32_t SiteFinder::withoutStack(const MemoryEvent& block) {
    SliceId op = block.op;
    while (op && recording_.slices[op].parent && recording_.slices[op].kind != SliceKind::BackwardNode)
        op = recording_.slices[op].parent;
    const StringId name = op ? recording_.slices[op].name : StringId();
    const Site::Kind kind = block.action != MemoryAction::Alloc ? Site::Kind::Older
                            : name                              ? Site::Kind::Operator
                            : phaseAt(recording_, block.time) == PhaseKind::Backward
                                ? Site::Kind::UnknownInBackward
                                : Site::Kind::Unknown;
    const auto [entry, isNew] = stackless_.try_emplace({name.raw(), static_cast<std::uint32_t>(kind)});
    if (isNew)
        entry.value() =
            add({.kind = kind,
                 .function = std::string(kind == Site::Kind::Operator ? recording_.text(name) : "")});
    return entry->second;
}

std::uint32_t SiteFinder::add(Site site) {
    const auto [entry, isNew] = indexes_.try_emplace(site, sites_.size());
    if (isNew) sites_.push_back(std::move(site));
    return entry->second;
}

} // namespace vramscope
