#include "core/analysis/memory/site_finder.h"

#include "core/analysis/query/steps.h"
#include "core/torch/frames.h"
#include "core/torch/frameworks.h"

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
      siteOfStack_(2 * (recording.stacks.size() + 1), kNotLookedUp) {
    for (const LineOrigin& origin : recording.lineOrigins)
        origins_[{origin.file, origin.firstLine}] = origin.stack;
}

std::uint32_t SiteFinder::indexOf(const MemoryEvent& block) {
    // Without an operator, the block's stack decides. A backward stack never has an entry in this place.
    if (const std::uint32_t known = siteOfStack_[2 * block.stack.raw()];
        !block.op && known != kNotLookedUp && known != kNoSite)
        return known;
    const BlockStack origin = stackOfBlock(recording_, block);
    std::uint32_t& index = siteOfStack_[2 * origin.stack.raw() + (origin.isOfForward ? 1 : 0)];
    if (index == kNotLookedUp) index = find(origin);
    return index != kNoSite ? index : withoutStack(block);
}

SiteFinder::Rating SiteFinder::ratingOf(const StackNode& frame) {
    const auto [entry, isNew] =
        ratings_.try_emplace({std::uint64_t{frame.file.raw()} << 32 | frame.function.raw(), frame.line > 0});
    Rating& rating = entry.value();
    if (!isNew) return rating;
    const std::string_view file = recording_.text(frame.file), function = recording_.text(frame.function);
    const FrameHome home = homeOf(file, frame.line);
    if (home == FrameHome::Native)
        return rating = {isAutogradNodeFrame(function) ? Merit::AutogradNode
                         : isOperatorFrame(function)   ? Merit::NativeOperator
                                                       : Merit::None};
    const unsigned marks = marksOfFrame(file, function);
    const bool isOwn = home == FrameHome::Job || (!ownCodeOnly_ && !isLibraryFrame(recording_, frame));
    return rating = {(marks & Helps) != 0         ? Merit::Torch
                     : isOwn                      ? Merit::OwnCode
                     : home == FrameHome::Package ? Merit::Package
                                                  : Merit::Torch,
                     // What outlives a request is kept by the line that asked.
                     (marks & Drives) != 0 && !(ownCodeOnly_ && (marks & markOf(StageKind::Request)) != 0),
                     roleOfFrame(file, function) == FrameRole::Module,
                     (marks & markOf(StageKind::Compilation)) != 0};
}

StackId SiteFinder::originOf(const StackNode& frame) const {
    const auto next = origins_.upper_bound({frame.file, frame.line});
    return next != origins_.begin() && std::prev(next)->first.first == frame.file ? std::prev(next)->second
                                                                                  : StackId();
}

std::pair<StackId, SiteFinder::Merit> SiteFinder::bestFrameOf(StackId stack, bool followsOrigins) {
    std::pair<StackId, Merit> best{{}, Merit::None};
    StackId inFramework; // For own code only, it is outside the model, so that one kept graph has one site.
    bool isDriven = false;
    // The compiler runs code of its own making, which has no file to tell it from the job's.
    for (StackId node = stack; node; node = recording_.stacks[node].parent) {
        if (ratingOf(recording_.stacks[node]).compiles) stack = node;
    }
    for (StackId node = stack; node; node = recording_.stacks[node].parent) {
        const StackNode& frame = recording_.stacks[node];
        if (const StackId origin = followsOrigins ? originOf(frame) : StackId()) {
            if (const auto found = bestFrameOf(origin, false); found.second == Merit::OwnCode) return found;
        }
        const Rating rating = ratingOf(frame);
        if (rating.merit == Merit::OwnCode)
            return {isDriven && inFramework ? inFramework : node, rating.merit};
        if (rating.callsModule && ownCodeOnly_) inFramework = {};
        if (rating.merit == Merit::Package && !inFramework) inFramework = node;
        isDriven |= rating.drives;
        if (rating.merit > best.second) best = {node, rating.merit};
    }
    return best;
}

[[gnu::noinline]] std::uint32_t SiteFinder::find(BlockStack origin) {
    const StackId best = bestFrameOf(origin.stack, !origins_.empty()).first;
    if (!best) return kNoSite;
    Site site = siteOfFrame(recording_, recording_.stacks[best]);
    site.isBackward = origin.isOfForward;
    site.frame = best;
    return add(std::move(site));
}

[[gnu::noinline]] std::uint32_t SiteFinder::withoutStack(const MemoryEvent& block) {
    SliceId op = block.op;
    while (op && recording_.slices[op].parent && recording_.slices[op].kind != SliceKind::BackwardNode)
        op = recording_.slices[op].parent;
    const StringId name = op ? recording_.slices[op].name : StringId();
    const Site::Kind kind = block.action != MemoryAction::Alloc ? Site::kindOfFound(block)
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
