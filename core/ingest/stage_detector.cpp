#include "core/ingest/stage_detector.h"

#include <bit>

#include "core/torch/stage_names.h"

namespace vramscope {
namespace {

constexpr unsigned kAllStages = (1U << kStageKinds) - 1;
constexpr unsigned kQuietStages =
    markOf(StageKind::Compilation) | markOf(StageKind::Saving) | markOf(StageKind::Evaluation);
constexpr unsigned kPasses = markOf(StageKind::Prefill) | markOf(StageKind::Decode);

} // namespace

void StageDetector::onWork(Thread& thread, Timestamp time, StackId stack) {
    const StackFacts& facts = stacks_.factsOf(stack); // It stays, since update() asks only for older stacks.
    // Two requests from one line have no work between them, but the second starts above the first's model
    // calls.
    if (facts.isIn(StageKind::Request) && facts.lineInRequest < thread.lineOfModel) {
        thread.ofStack &= ~(markOf(StageKind::Request) | kPasses);
        thread.pass = 0;
        update(thread, time, false);
    }
    if (!facts.isIn(StageKind::Request) || (facts.marks & kPasses) != 0) thread.pass = 0;
    if (!thread.isIn(StageKind::Request) || !facts.isIn(StageKind::Request)) thread.lineOfModel = 0;
    // A capture may begin inside a request, and long after its prefill.
    if (facts.isIn(StageKind::Request) && !thread.isIn(StageKind::Request))
        thread.awaitsPrefill = thread.lastSeen.has_value();
    thread.stack = stack;
    thread.ofStack = facts.marks & kAllStages;
    // What a thread saves in the background holds up nothing.
    if (!thread.callsModels) thread.ofStack &= ~markOf(StageKind::Saving);
    update(thread, time, false);
}

void StageDetector::onModelCall(Thread& thread, TimeRange since, bool mayHaveGradients) {
    thread.callsModels = true;
    if (thread.isIn(StageKind::Request)) {
        thread.lineOfModel = stacks_.factsOf(thread.stack).lineInRequest;
        const bool isPrefill = std::exchange(thread.awaitsPrefill, false);
        if ((thread.ofStack & kPasses) == 0)
            thread.pass = markOf(isPrefill ? StageKind::Prefill : StageKind::Decode);
        return update(thread, since.end, false);
    }
    if (thread.isIn(StageKind::Evaluation)) return;
    lastCaller_ = &thread;
    if (trainer_ != nullptr && trainer_ != &thread) return;
    const StackFacts& facts = stacks_.factsOf(thread.stack);
    if (const auto stage = evaluations_.onModelCall(
            {since, thread.stack, facts.caller, facts.callersLine, mayHaveGradients}))
        add(*stage);
}

void StageDetector::onBackward() {
    trainer_ = lastCaller_;
    if (const auto stage = evaluations_.onBackward()) add(*stage);
}

unsigned StageDetector::markOfName(StringId name) {
    if (name.raw() >= marksOfNames_.size()) marksOfNames_.resize(name.raw() + 1);
    std::optional<unsigned>& mark = marksOfNames_[name.raw()];
    if (!mark) {
        const auto kind = stageOfCall(store_.current().text(name));
        mark = kind ? markOf(*kind) : 0;
    }
    return *mark;
}

void StageDetector::onCallBegin(Thread& thread, Timestamp time, StringId name, StackId stack) {
    const unsigned mark = markOfName(name);
    if (mark != 0) {
        ++thread.openCalls[std::countr_zero(mark)];
        thread.ofCalls |= mark;
        thread.stack = stack;
        update(thread, time, true);
    }
    onWork(thread, time, stack);
}

void StageDetector::onCallEnd(Thread& thread, Timestamp time, StringId name) {
    thread.lastSeen = time;
    const unsigned mark = markOfName(name);
    if ((mark & thread.ofCalls) == 0 || --thread.openCalls[std::countr_zero(mark)] > 0) return;
    thread.ofCalls &= ~mark;
    update(thread, time, true);
}

void StageDetector::update(Thread& thread, Timestamp time, bool isExact) {
    const unsigned marks = thread.ofStack | thread.ofCalls | thread.pass;
    for (unsigned changes = marks ^ thread.marks; changes != 0; changes &= changes - 1) {
        const auto kind = static_cast<std::size_t>(std::countr_zero(changes));
        const bool begins = (marks >> kind & 1) != 0;
        // Where threads are in stages of one kind, the latest to begin cuts the other short.
        if (begins || open_[kind].thread == &thread) close(kind, time, isExact);
        if (!begins) continue;
        const bool isQuiet =
            (kQuietStages >> kind & 1) != 0 && !(static_cast<StageKind>(kind) == StageKind::Saving &&
                                                 stacks_.factsOf(thread.stack).savesByItself);
        const bool reachesBack = isQuiet && !isExact;
        open_[kind] = {{{reachesBack ? thread.lastSeen.value_or(time) : time},
                        static_cast<StageKind>(kind),
                        thread.stack},
                       &thread,
                       isQuiet};
    }
    thread.marks = marks;
    thread.lastSeen = time;
}

void StageDetector::close(std::size_t kind, Timestamp time, bool isExact) {
    auto [stage, thread, isQuiet] = std::exchange(open_[kind], {});
    if (thread == nullptr) return;
    stage.range.end = isExact || isQuiet ? time : thread->lastSeen.value_or(time);
    add(stage);
}

void StageDetector::add(Stage stage) {
    const Column<Stage>& earlier = store_.current().stagesOf(stage.kind);
    if (!earlier.empty()) stage.range.start = std::max(stage.range.start, earlier.back().range.end);
    if (stage.range.duration() > 0) store_.add(stage);
}

void StageDetector::interrupt(Timestamp time) {
    // What follows a thread's last work may be the job's exit. Only a compilation is sure to go on.
    if (const auto stage =
            evaluations_.finish(lastCaller_ != nullptr ? lastCaller_->lastSeen.value_or(time) : time))
        add(*stage);
    for (std::size_t kind = 0; kind < kStageKinds; ++kind) {
        open_[kind].isQuiet &= static_cast<StageKind>(kind) == StageKind::Compilation;
        close(kind, time, false);
    }
}

} // namespace vramscope
