#include "core/ingest/call_tracker.h"

#include <utility>

#include "core/torch/names.h"

namespace vramscope {
namespace {

constexpr Duration kIdleAfter = kSecond;

} // namespace

CallTracker::Thread& CallTracker::threadOf(ThreadId id) {
    if (const auto known = threads_.find(id); known != threads_.end()) return known->second;
    return threads_.emplace(id, Thread{ModuleSlices(store_, symbols_, id)}).first->second;
}

CallTracker::ForwardOperator& CallTracker::forwardSlot(std::uint64_t autogradThread, std::int64_t sequence) {
    // Backward follows forward closely, so the latest numbers are enough.
    constexpr std::int64_t kRemembered = 1 << 20;
    return forwardOperators_[{autogradThread, sequence % kRemembered}];
}

void CallTracker::linkToForward(Thread& thread, const CallStart& call) {
    // AccumulateGrad runs right after the node that made its gradient, and keeps that node's link to forward.
    if (isAccumulateGrad(store_.current().text(call.name))) return;
    thread.forward = {};
    thread.forwardChain.clear();
    if (call.sequence < 0) return;
    const ForwardOperator& forward = forwardSlot(call.owner, call.sequence);
    if (forward.sequence != call.sequence) return;
    const PagedColumn<Slice>& slices = store_.current().slices;
    thread.forward = forward.slice;
    for (SliceId id = slices[forward.slice].moduleCall; id; id = slices[id].parent) {
        thread.forwardChain.push_back({slices[id].module, id});
    }
    std::reverse(thread.forwardChain.begin(), thread.forwardChain.end());
}

SliceId CallTracker::enterRecomputedModules(Thread& thread, const CallStart& call) {
    const std::span called =
        call.modules.subspan(std::min(call.modules.size(), thread.modulesAroundBackward.size()));
    // The modules around the checkpoint are not called again, but the work is theirs too.
    std::size_t outer = thread.forwardChain.size();
    if (thread.forward) {
        const StackFacts& facts = stacks_.factsOf(store_.current().slices[thread.forward].stack);
        if ((facts.marks & Checkpoints) != 0) outer = std::min<std::size_t>(outer, facts.outerModules);
    }
    chain_.clear();
    for (std::size_t i = 0; i < outer && (called.empty() || thread.forwardChain[i].module != called[0]); ++i)
        chain_.push_back({thread.forwardChain[i].module, {}, true});
    for (const ModuleId module : called) chain_.push_back({module, {}, true});
    return thread.modules.enter(chain_, call.time);
}

SliceId CallTracker::enterModules(Thread& thread, const CallStart& call, Timestamp lastSeen) {
    if (thread.backwardDepth != 0) return thread.modules.enter(thread.forwardChain, call.time);
    std::span modules = call.modules;
    // The compiler calls modules of its own making, and the job's on tensors that are not real.
    if (const StackFacts& facts = stacks_.factsOf(call.stack); facts.isIn(StageKind::Compilation))
        modules = modules.first(std::min<std::size_t>(modules.size(), facts.outerModules));
    if (call.startsOutermostModule && !modules.empty()) {
        thread.modules.closeAll();
        if (threadsInBackward_ == 0) {
            steppingTrack_ = thread.track;
            phases_.onOutermostModule(call.time, modules.front());
            steps_.onOutermostModule(call.time);
            stages_.onModelCall(
                thread.stages, {lastSeen, call.time},
                call.sequence >= 0 || !store_.current().text(call.name).starts_with("aten::"));
        }
    }
    chain_.clear();
    for (const ModuleId module : modules) chain_.push_back({module, {}});
    return thread.modules.enter(chain_, call.time);
}

void CallTracker::beginOperator(const CallStart& call, bool isBackwardNode) {
    Thread& thread = threadOf(call.thread);
    if (!thread.track) thread.track = symbols_.threadTrack(TrackKind::Operators, call.thread);
    const Timestamp lastSeen = thread.stages.lastSeen.value_or(call.time);
    stages_.onCallBegin(thread.stages, call.time, call.name, call.stack);
    // The compiler runs backward passes too, which are not the job's.
    const bool isReal = !thread.stages.isIn(StageKind::Compilation);
    isBackwardNode = isBackwardNode && isReal;
    const bool isWrapper = isReal && store_.current().text(call.name).starts_with(kNodeWrapper);
    if (thread.backwardDepth == 0 && (isBackwardNode || isWrapper)) {
        thread.backwardDepth = thread.open.size() + 1;
        thread.modulesAroundBackward.assign(call.modules.begin(), call.modules.end());
        ++threadsInBackward_;
        stages_.onBackward();
        if (!steppingTrack_) steppingTrack_ = lastForwardTrack_;
    }
    if (isBackwardNode) linkToForward(thread, call);

    Slice slice{.start = call.time,
                .name = call.name,
                .track = thread.track,
                .parent = thread.open.empty() ? SliceId() : thread.open.back().slice,
                .stack = call.stack,
                .inputs = call.inputs,
                .lane = static_cast<std::uint16_t>(std::min(thread.open.size(), Store::kMaxLanes - 1)),
                .kind = isBackwardNode ? SliceKind::BackwardNode : SliceKind::Operator};
    if (thread.backwardDepth == 0) lastForwardTrack_ = thread.track;
    if (thread.backwardDepth != 0 && thread.stages.isIn(StageKind::Recomputation) && !isBackwardNode &&
        !isWrapper) {
        slice.moduleCall = enterRecomputedModules(thread, call);
    } else if (!isWrapper) { // Its node, and so its module, is not known yet.
        slice.moduleCall = enterModules(thread, call, lastSeen);
        if (thread.backwardDepth != 0) slice.forward = thread.forward;
    }
    const SliceId id = store_.add(slice);
    // Operators that make no node share the next one's sequence number, so the last operator with a number is
    // the one that made the node.
    if (!isBackwardNode && !isWrapper && call.sequence >= 0)
        forwardSlot(call.owner, call.sequence) = {call.sequence, id};
    thread.open.push_back({call.cookie, id, call.name, !call.modules.empty()});
    noteWork(thread, call.time, !call.modules.empty());
}

void CallTracker::noteWork(Thread& thread, Timestamp time, bool inModule) {
    lastWork_ = time;
    if (thread.backwardDepth != 0) {
        phases_.onBackwardWork(time);
        steps_.onBackwardWork(time);
    } else if (threadsInBackward_ == 0 && (inModule || !steppingTrack_ || steppingTrack_ == thread.track)) {
        phases_.onForwardWork(time, inModule);
        steps_.onForwardWork(time, inModule);
    }
}

void CallTracker::endInnermost(Thread& thread, Timestamp time) {
    store_.endSlice(thread.open.back().slice, time);
    thread.modules.noteWork(time);
    stages_.onCallEnd(thread.stages, time, thread.open.back().name);
    noteWork(thread, time, thread.open.back().inModule);
    if (thread.open.size() == thread.backwardDepth) {
        thread.backwardDepth = 0;
        --threadsInBackward_;
    }
    thread.open.pop_back();
}

bool CallTracker::endIn(Thread& thread, std::uint64_t cookie, Timestamp time) {
    const auto found = std::find_if(thread.open.rbegin(), thread.open.rend(),
                                    [cookie](const OpenOperator& open) { return open.cookie == cookie; });
    if (found == thread.open.rend()) return false;
    for (auto count = found - thread.open.rbegin() + 1; count > 0; --count) endInnermost(thread, time);
    return true;
}

void CallTracker::endOperator(ThreadId thread, std::uint64_t cookie, Timestamp time) {
    if (const auto own = threads_.find(thread); own != threads_.end() && endIn(own->second, cookie, time))
        return;
    for (auto& [id, other] : threads_) { // An asynchronous operator ends on another thread.
        if (endIn(other, cookie, time)) return;
    }
}

void CallTracker::beginRange(const CallStart& call) {
    endRange(call.cookie, call.time);
    const TrackId track = symbols_.threadTrack(TrackKind::Ranges, call.thread);
    const SliceId id = store_.add(Slice{.start = call.time,
                                        .name = call.name,
                                        .track = track,
                                        .stack = call.stack,
                                        .lane = store_.freeLane(track, call.time),
                                        .kind = SliceKind::Range});
    openRanges_[call.cookie] = id;
    Thread& thread = threadOf(call.thread);
    stages_.onCallBegin(thread.stages, call.time, call.name, call.stack);
    // An optimizer inside another, or inside a backward hook, does not end a step.
    if (!optimizerRange_ && thread.backwardDepth == 0 &&
        store_.current().text(call.name).starts_with(kOptimizerStepPrefix)) {
        optimizerRange_ = id;
        steppingTrack_ = symbols_.threadTrack(TrackKind::Operators, call.thread);
        thread.stages.callsModels = true;
        phases_.onOptimizerBegin(call.time);
        steps_.onOptimizerBegin(call.owner != 0 ? call.owner : call.name.raw(), call.jumpsBack);
    }
}

void CallTracker::endRange(std::uint64_t cookie, Timestamp time) {
    const auto open = openRanges_.extract(cookie);
    if (!open) return;
    const SliceId id = open.mapped();
    const Recording& recording = store_.current();
    store_.endSlice(id, time);
    const Slice slice = recording.slices[id];
    stages_.onCallEnd(threadOf(recording.tracks[slice.track].number).stages, time, slice.name);
    if (id == optimizerRange_) {
        optimizerRange_ = {};
        phases_.onOptimizerEnd(time);
        steps_.onOptimizerEnd(time);
    } else if (recording.text(slice.name).starts_with(kProfilerStepPrefix)) {
        steps_.onProfilerStep(recording.rangeOf(id));
    }
}

void CallTracker::noteStack(ThreadId thread, Timestamp time, StackId stack) {
    stages_.onWork(threadOf(thread).stages, time, stack);
}

SliceId CallTracker::currentOperator(ThreadId thread) const {
    const auto found = threads_.find(thread);
    return found == threads_.end() || found->second.open.empty() ? SliceId()
                                                                 : found->second.open.back().slice;
}

bool CallTracker::isRunning() const {
    return std::any_of(threads_.begin(), threads_.end(), [](const auto& entry) {
        return !entry.second.open.empty() || entry.second.stages.isIn(StageKind::Compilation);
    });
}

void CallTracker::advanceTo(Timestamp now) {
    if (isRunning() || now - lastWork_ < kIdleAfter) return;
    for (auto& [id, thread] : threads_) thread.modules.closeAll();
    phases_.onIdle();
    steps_.onIdle();
}

void CallTracker::interrupt(Timestamp time) {
    for (auto& [id, thread] : threads_) {
        while (!thread.open.empty()) endInnermost(thread, time);
        thread.modules.closeAll();
        thread.forward = {};
        thread.forwardChain.clear();
    }
    for (const auto& [cookie, slice] : std::exchange(openRanges_, {})) store_.endSlice(slice, time);
    stages_.interrupt(time);
    for (auto& [id, thread] : threads_) thread.stages = {};
    if (std::exchange(optimizerRange_, {})) phases_.onOptimizerEnd(time);
    phases_.onIdle();
}

void CallTracker::markGap(Timestamp start) {
    interrupt(start);
    steps_.markGap(start);
}

void CallTracker::suspend(Timestamp time, bool isStepEnd) {
    interrupt(time);
    isStepEnd ? steps_.onIdle() : steps_.dropOpenSteps();
}

void CallTracker::finish(Timestamp time) {
    const bool wasRunning = isRunning();
    interrupt(time);
    if (!wasRunning) steps_.onIdle();
    steps_.finish();
}

} // namespace vramscope
