#include "core/formats/trace/call_replay.h"

#include <queue>
#include <set>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/trace/python_stacks.h"
#include "core/torch/names.h"
#include "core/torch/stage_names.h"

namespace vramscope::trace {
namespace {

/// Merges sorted runs, and frees each when it is through. Runs join the heap only when their time comes.
template <class Visit>
void forEachInOrder(std::vector<std::vector<Call>>& runs, const Visit& visit) {
    struct Cursor {
        const Call* call;
        std::size_t run;
    };
    const auto isLater = [](const Cursor& a, const Cursor& b) {
        return b.call->precedes(*a.call) || (!a.call->precedes(*b.call) && b.run < a.run);
    };
    std::vector<Cursor> waiting;
    for (std::size_t i = 0; i < runs.size(); ++i) waiting.push_back({runs[i].data(), i});
    std::sort(waiting.begin(), waiting.end(), isLater);
    std::priority_queue<Cursor, std::vector<Cursor>, decltype(isLater)> heap(isLater);
    while (!heap.empty() || !waiting.empty()) {
        if (!waiting.empty() && (heap.empty() || isLater(heap.top(), waiting.back()))) {
            heap.push(waiting.back());
            waiting.pop_back();
        }
        Cursor cursor = heap.top();
        heap.pop();
        const Call* end = runs[cursor.run].data() + runs[cursor.run].size();
        do {
            visit(*cursor.call++);
        } while (cursor.call != end && (heap.empty() || isLater(heap.top(), cursor)) &&
                 (waiting.empty() || isLater(waiting.back(), cursor)));
        if (cursor.call != end) {
            heap.push(cursor);
        } else {
            discardPagesOf(std::as_writable_bytes(std::span(runs[cursor.run])));
            runs[cursor.run] = std::vector<Call>();
        }
    }
}

enum class NameKind : std::uint8_t {
    Unseen,
    Plain,
    NodeWrapper,
    Node,
    StepRange,
    Collection,
    BeginCapture,
    EndCapture
};

NameKind kindOfName(std::string_view name) {
    if (name.starts_with(kNodeWrapper)) return NameKind::NodeWrapper;
    if (name.starts_with(kProfilerStepPrefix) || name.starts_with(kOptimizerStepPrefix))
        return NameKind::StepRange;
    if (stageOfCall(name) == StageKind::Collection) return NameKind::Collection;
    if (beginsGraphCapture(name)) return NameKind::BeginCapture;
    if (endsGraphCapture(name)) return NameKind::EndCapture;
    return isBackwardNodeName(name) ? NameKind::Node : NameKind::Plain;
}

/// "thread 4037 (pt_autograd_0)" becomes "pt_autograd_0".
std::string nameOf(const Recording& recording, const Thread& thread) {
    if (thread.thread == thread.process && thread.thread.number != 0) return kMainThreadName;
    const std::string_view name = trimmed(recording.text(thread.name));
    const std::size_t open = name.find('(');
    if (!name.empty() && !name.starts_with("thread ")) return std::string(name);
    if (open != std::string_view::npos && name.ends_with(')') && !name.substr(open).starts_with("(python"))
        return std::string(name.substr(open + 1, name.size() - open - 2));
    return thread.thread.text ? std::string(recording.text(thread.thread.text))
                              : "thread " + std::to_string(thread.thread.number);
}

/// The processes that stand for devices.
std::set<Label> processesWithWork(const Trace& trace) {
    std::vector<char> hasWork(trace.threads.size());
    for (const Work& work : trace.work) hasWork[work.thread] = 1;
    std::set<Label> processes;
    for (std::size_t i = 0; i < hasWork.size(); ++i) {
        if (hasWork[i] != 0) processes.insert(trace.threads[i].process);
    }
    return processes;
}

class Replayer {
public:
    Replayer(Trace& trace, Timestamp origin, RecordingBuilder& builder)
        : trace_(trace),
          origin_(origin),
          builder_(builder),
          store_(builder.store()),
          recording_(store_.current()),
          python_(recording_, builder.symbols()) {
        std::set<ThreadId> taken;
        ThreadId spare = 0;
        std::map<Label, std::uint32_t> processes;
        const std::set<Label> devices =
            trace.accelerator == DeviceKind::Mtia ? processesWithWork(trace) : std::set<Label>();
        for (const Thread& thread : trace.threads) {
            ThreadId id = thread.thread.number;
            while (!taken.insert(id).second) id = --spare;
            threads_.push_back({id, processes.try_emplace(thread.process, processes.size()).first->second,
                                devices.contains(thread.process)});
            builder.symbols().nameThread(id, nameOf(recording_, thread));
        }
    }

    Replayed run(Progress& progress) {
        std::size_t total = 0;
        for (const std::vector<Call>& run : trace_.runs) total += run.size();
        progress.begin("Analysing", total);
        SlabStock stock;
        forEachInOrder(trace_.runs, [&](Call call) {
            stock.supplyAt<Slice>(cookie_, total);
            progress.tick(++cookie_);
            call.start -= origin_;
            call.end -= origin_;
            endUpTo(call.start);
            add(call, threads_[call.thread]);
        });
        endUpTo(kNever);
        if (const std::int64_t shared = result_.operators.finish() + result_.launches.finish(); shared > 0)
            builder_.setNotice("trace_ids", {{"trace_ids_repeat", {shared}}});
        if (misnested_ > 0) builder_.setNotice("trace_nesting", {{"trace_misnested", {misnested_}}});
        if (python_.mangledPaths() > 0)
            builder_.setNotice("trace_paths", {{"trace_paths_restored", {python_.mangledPaths()}}});
        return std::move(result_);
    }

private:
    struct PythonFrame {
        Timestamp end;
        StackId stack;
        bool isModule;
    };
    struct OpenOperator {
        Timestamp end;
        SliceId slice;
        std::uint64_t cookie;
    };
    struct ThreadState {
        ThreadId id;
        std::uint32_t process;
        bool repeatsHost; // MTIA's device has calls of its own, with the ids of the host's.
        std::vector<PythonFrame> frames;
        std::vector<ModuleId> modules;
        bool startsOutermostModule = false;
        bool hasOperators = false;
        /// The running operators, shortened where need be so that they nest, as the recording has them.
        std::vector<OpenOperator> nested;
        /// The same operators with the file's own ends, which decide what a launch belongs to.
        std::vector<OpenOperator> covering;
        TrackId pythonTrack, runtimeTrack;

        StackId stack() const { return frames.empty() ? StackId() : frames.back().stack; }
    };
    struct End {
        Timestamp time;
        std::uint64_t cookie;
        ThreadId thread;
        bool isRange;
        /// The queue puts the greatest first: the earliest, and of those the innermost.
        bool operator<(const End& other) const {
            return time != other.time ? time > other.time : cookie < other.cookie;
        }
    };

    void endUpTo(Timestamp time) {
        for (; !ends_.empty() && ends_.top().time <= time; ends_.pop()) {
            const End& end = ends_.top();
            if (end.isRange) {
                builder_.calls().endRange(end.cookie, end.time);
            } else {
                builder_.calls().endOperator(end.thread, end.cookie, end.time);
            }
        }
    }

    void add(const Call& call, ThreadState& thread) {
        for (; !thread.frames.empty() && thread.frames.back().end <= call.start; thread.frames.pop_back()) {
            if (thread.frames.back().isModule) thread.modules.pop_back();
        }
        switch (call.kind) {
        case CallKind::Python:
            return addPython(call, thread);
        case CallKind::Range:
            return addRange(call, thread);
        case CallKind::Operator:
            return addOperator(call, thread);
        case CallKind::Launch:
            return addLaunch(call, thread);
        case CallKind::Memory:
            return addMemory(call, thread);
        }
    }

    void addPython(const Call& call, ThreadState& thread) {
        PythonStacks::Call named = python_.callNamed(call.name);
        named.frame.parent = thread.stack();
        const PythonFrame frame{
            thread.frames.empty() ? call.end : std::min(call.end, thread.frames.back().end),
            named.module ? thread.stack() : builder_.symbols().stack(named.frame),
            static_cast<bool>(named.module)};
        if (!thread.pythonTrack)
            thread.pythonTrack = builder_.symbols().threadTrack(TrackKind::Python, thread.id);
        if (thread.frames.size() < Store::kMaxLanes) {
            store_.endSlice(store_.add(Slice{.start = call.start,
                                             .name = named.name,
                                             .track = thread.pythonTrack,
                                             .stack = frame.stack,
                                             .lane = static_cast<std::uint16_t>(thread.frames.size()),
                                             .kind = SliceKind::PythonCall}),
                            frame.end);
        }
        if (kindOf(call.name) == NameKind::Collection)
            builder_.calls().addStage({{call.start, frame.end}, StageKind::Collection, thread.stack()});
        // The other threads may only wait, and are many.
        if (thread.hasOperators) builder_.calls().noteStack(thread.id, call.start, frame.stack);
        thread.frames.push_back(frame);
        if (!named.module) return;
        thread.startsOutermostModule |= thread.modules.empty();
        thread.modules.push_back(named.module);
    }

    void addRange(const Call& call, const ThreadState& thread) {
        builder_.calls().beginRange({call.start, thread.id, cookie_, call.name, thread.stack()});
        ends_.push({call.end, cookie_, thread.id, true});
    }

    NameKind kindOf(StringId name) {
        if (name.raw() >= nameKinds_.size()) nameKinds_.resize(name.raw() + 1);
        NameKind& kind = nameKinds_[name.raw()];
        return kind = kind == NameKind::Unseen ? kindOfName(recording_.text(name)) : kind;
    }

    /// Of two operators that partly overlap, the one that loses less is shortened. Returns the new one's end.
    Timestamp nest(const Call& call, ThreadState& thread) {
        for (; !thread.nested.empty(); thread.nested.pop_back()) {
            const OpenOperator& outer = thread.nested.back();
            if (outer.end <= call.start) continue;
            if (call.end <= outer.end) break;
            misnested_ += std::min(call.end - outer.end, outer.end - call.start) > kMicrosecond ? 1 : 0;
            if (call.end - outer.end <= outer.end - call.start) return outer.end;
            builder_.calls().endOperator(thread.id, outer.cookie, call.start);
        }
        return call.end;
    }

    void addOperator(const Call& call, ThreadState& thread) {
        const NameKind kind = kindOf(call.name);
        thread.hasOperators = true;
        if (kind == NameKind::StepRange)
            addRange(call, thread); // Older files do not tell ranges from operators.
        const bool isNode = kind == NameKind::Node || (kind == NameKind::Plain && call.forwardThread != 0);
        const Timestamp end = nest(call, thread);
        builder_.calls().beginOperator(
            {.time = call.start,
             .thread = thread.id,
             .cookie = cookie_,
             .name = call.name,
             .stack = call.callStack ? python_.stackOf(call.callStack) : thread.stack(),
             .sequence = std::max<std::int64_t>(-1, call.number),
             .owner = isNode ? trace_.forwardThreads.of(call.forwardThread) : call.thread,
             .modules = std::span(thread.modules).first(std::min(thread.modules.size(), Store::kMaxLanes)),
             .startsOutermostModule = std::exchange(thread.startsOutermostModule, false),
             .inputs = call.inputs},
            isNode);
        const SliceId slice(recording_.slices.size() - 1);
        ends_.push({end, cookie_, thread.id, false});
        thread.nested.emplace_back() = {end, slice, cookie_};
        dropEnded(thread, call.start);
        thread.covering.emplace_back() = {call.end, slice};
        if (call.externalId != kNoId && trace_.work.size() > 0)
            result_.operators.add(call.externalId, thread.process, slice);
    }

    static void dropEnded(ThreadState& thread, Timestamp time) {
        while (!thread.covering.empty() && thread.covering.back().end < time) thread.covering.pop_back();
    }

    static SliceId operatorCovering(const Call& call, ThreadState& thread) {
        dropEnded(thread, call.start);
        const auto last = thread.covering.rbegin() +
                          std::min<std::ptrdiff_t>(std::ssize(thread.covering), Store::kMaxLanes);
        const auto found = std::find_if(thread.covering.rbegin(), last,
                                        [&](const OpenOperator& op) { return op.end >= call.end; });
        return found != last ? found->slice : SliceId();
    }

    StackId stackAt(const ThreadState& thread, SliceId op) const {
        return thread.stack() || !op ? thread.stack() : recording_.slices[op].stack;
    }

    void addLaunch(const Call& call, ThreadState& thread) {
        const SliceId op = operatorCovering(call, thread);
        const StackId stack = stackAt(thread, op);
        if (call.number != kNoId && trace_.work.size() > 0 && !thread.repeatsHost)
            result_.launches.add(call.number, thread.process, {call.start, call.externalId, op, stack});
        if (!call.name) return;
        if (kindOf(call.name) == NameKind::BeginCapture)
            capture_ = {{call.start}, StageKind::GraphCapture, stack};
        if (kindOf(call.name) == NameKind::EndCapture) {
            capture_.range.end = call.end;
            builder_.calls().addStage(capture_);
        }
        if (!thread.runtimeTrack)
            thread.runtimeTrack = builder_.symbols().threadTrack(TrackKind::Runtime, thread.id);
        store_.endSlice(store_.add(Slice{.start = call.start,
                                         .name = call.name,
                                         .track = thread.runtimeTrack,
                                         .stack = stack,
                                         .lane = store_.freeLane(thread.runtimeTrack, call.start),
                                         .kind = SliceKind::RuntimeCall}),
                        call.end);
    }

    void addMemory(const Call& call, ThreadState& thread) {
        const MemoryChange& change = trace_.memory[call.number];
        const SliceId op = operatorCovering(call, thread);
        result_.memory[change.space].push_back(
            {.time = call.start,
             .address = change.isOom ? 0 : change.address,
             .size = std::abs(change.bytes),
             .totals = {.allocated = change.allocated, .reserved = change.reserved},
             .stack = stackAt(thread, op),
             .op = op,
             .action = change.isOom       ? MemoryAction::OutOfMemory
                       : change.bytes < 0 ? MemoryAction::Free
                                          : MemoryAction::Alloc});
    }

    Trace& trace_;
    Timestamp origin_;
    RecordingBuilder& builder_;
    Store& store_;
    const Recording& recording_;
    PythonStacks python_;
    std::vector<ThreadState> threads_;
    std::vector<NameKind> nameKinds_;
    std::priority_queue<End> ends_;
    std::uint64_t cookie_ = 0;                       // The number of the current call.
    Stage capture_{.kind = StageKind::GraphCapture}; // The trace may begin inside one.
    std::int64_t misnested_ = 0;
    Replayed result_;
};

} // namespace

Replayed replayCalls(Trace& trace, Timestamp origin, RecordingBuilder& builder, Progress& progress) {
    return Replayer(trace, origin, builder).run(progress);
}

} // namespace vramscope::trace
