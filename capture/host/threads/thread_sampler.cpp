#include "capture/host/threads/thread_sampler.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/torch/frames.h"

namespace vramscope {
namespace {

constexpr std::size_t kMostWatchedWorkers = 128, kMostDefinitions = 200'000;

/// A forked worker still has the frames of its parent, below the function that runs its target.
void dropParentsFrames(std::vector<PythonFrame>& frames) {
    const auto entry = std::ranges::find_if(frames, [](const PythonFrame& frame) {
        return frame.code->file.ends_with("/process.py") && frame.code->function.ends_with("_bootstrap");
    });
    if (entry != frames.end()) frames.erase(std::next(entry), frames.end());
}

} // namespace

ThreadSampler::ThreadSampler(const ProcessInfo& job, MemoryLender borrowMemory)
    : borrowMemory_(std::move(borrowMemory)), job_{job.pid, job.innerPid}, loops_(job.pid) {}

void ThreadSampler::open(Watched& process) {
    if (process.interpreter || process.triesLeft == 0) return;
    UniqueFd memory(::open(fmt::format("/proc/{}/mem", process.pid).c_str(), O_RDONLY | O_CLOEXEC));
    if (!memory && borrowMemory_) memory = borrowMemory_(process.innerPid);
    if (!memory) return;
    --process.triesLeft;
    process.interpreter = Interpreter::open(process.pid, std::move(memory));
}

void ThreadSampler::findWorkers() {
    open(job_);
    // Only new processes are asked for their parent, since a machine may have thousands.
    std::map<pid_t, pid_t> parents;
    std::vector<pid_t> newcomers;
    for (const pid_t pid : listPids()) {
        const auto known = parents_.find(pid);
        parents[pid] = known != parents_.end() ? known->second : parentOf(newcomers.emplace_back(pid));
    }
    parents_ = std::move(parents);
    for (auto worker = workers_.begin(); worker != workers_.end();) {
        // A rank may have started the other ranks, which are no workers of its own.
        const bool stays = parents_.contains(worker->first) && !hasProcessGroup(worker->first);
        if (!stays) endRuns(worker->second);
        worker = stays ? std::next(worker) : workers_.erase(worker);
    }
    for (const pid_t pid : newcomers) {
        const pid_t parent = parents_[pid];
        if ((parent != job_.pid && !workers_.contains(parent)) || pid == getpid() ||
            workers_.size() >= kMostWatchedWorkers || hasProcessGroup(pid))
            continue;
        const auto process = inspectProcess(pid);
        workers_.emplace(pid, Watched{pid, process ? process->innerPid : pid, true});
    }
    for (auto& [pid, worker] : workers_) open(worker);
}

std::vector<PythonThread> ThreadSampler::threadsOf(Watched& process, int tries) {
    if (!process.interpreter) return {};
    std::vector<PythonThread> threads;
    do threads = process.interpreter->threads();
    while (--tries > 0 && std::ranges::any_of(threads, &PythonThread::isTorn));
    if (threads.empty() && process.triesLeft > 0) process.interpreter.reset(); // It may have called exec.
    std::erase_if(threads,
                  [](const PythonThread& thread) { return thread.frames.empty() && !thread.holdsGil; });
    for (PythonThread& thread : threads) {
        if (process.isWorker) dropParentsFrames(thread.frames);
    }
    return threads;
}

TaskWait ThreadSampler::waitOf(Watched& process, pid_t thread) {
    if (process.innerPid != process.pid) {
        if (!process.tasks.contains(thread)) {
            for (const Task& task : tasksOf(process.pid, true)) process.tasks[task.innerId] = task.id;
        }
        thread = process.tasks[thread];
    }
    TaskWait wait = vramscope::waitOf(process.pid, thread);
    if (process.interpreter && process.interpreter->isInGil(wait.futex)) wait.kind = ThreadWait::Gil;
    return wait;
}

void ThreadSampler::sample(Duration longest) {
    const std::int64_t now = protocol::now();
    const TimeRange range{lastSample_ != 0 ? lastSample_ : now, now};
    lastSample_ = now;
    sample(job_, range, longest);
    for (auto& [pid, worker] : workers_) sample(worker, range, longest);
}

void ThreadSampler::sample(Watched& process, TimeRange range, Duration longest) {
    std::map<pid_t, Run> runs;
    for (PythonThread& thread : threadsOf(process, 2)) {
        if (thread.frames.empty()) continue;
        const auto last = process.runs.find(thread.id);
        if (last != process.runs.end() && last->second.frames == thread.frames &&
            (last->second.record.holdsGil != 0) == thread.holdsGil &&
            range.end - last->second.record.start < longest) {
            runs.insert(process.runs.extract(last)).position->second.record.end = range.end;
            continue;
        }
        const ThreadWait wait = thread.holdsGil ? ThreadWait::Running : waitOf(process, thread.id).kind;
        const protocol::StackSample record{
            range.start,    range.end,           process.isWorker ? process.pid : 0,
            thread.id,      idOf(thread.frames), static_cast<std::uint16_t>(wait),
            thread.holdsGil};
        runs[thread.id] = {std::move(thread.frames), record};
    }
    endRuns(process);
    process.runs = std::move(runs);
}

void ThreadSampler::endRuns(Watched& process) {
    for (const auto& [thread, run] : std::exchange(process.runs, {})) note(run.record);
}

void ThreadSampler::pauseSampling() {
    lastSample_ = 0;
    endRuns(job_);
    for (auto& [pid, worker] : workers_) endRuns(worker);
}

void ThreadSampler::dump() {
    const bool isHeld = std::ranges::any_of(threadsOf(job_, 1), &PythonThread::holdsGil);
    const std::int64_t now = protocol::now();
    note(protocol::ThreadDump{now, 0, kUnknown,
                              isHeld && job_.interpreter ? now - job_.interpreter->gilHeldSince() : 0});
    dump(job_);
    for (auto& [pid, worker] : workers_) dump(worker);
}

void ThreadSampler::dump(Watched& process) {
    constexpr int kTries = 10;
    const std::vector<PythonThread> threads = threadsOf(process, kTries);
    for (const Task& task : tasksOf(process.pid, process.innerPid != process.pid)) {
        const auto found = std::ranges::find(threads, task.innerId, &PythonThread::id);
        const bool isMain = task.id == process.pid;
        // Pools of native threads would bury the rest. Autograd's run the job's operators.
        if (found == threads.end() && !isMain && !task.name.starts_with("pt_autograd")) continue;
        if (task.name.starts_with("vramscope")) continue;
        const PythonThread thread = found != threads.end() ? *found : PythonThread();
        TaskWait wait = waitOf(process, task.innerId);
        // A thread that wants the GIL wakes every 5 ms to ask for it, and may be caught doing so.
        if (wait.kind == ThreadWait::Running && !thread.holdsGil) wait = waitOf(process, task.innerId);
        const std::string name = isMain && (found != threads.end() || !process.isWorker) ? "MainThread"
                                 : found == threads.end()                                ? task.name
                                                          : fmt::format("thread {}", task.innerId);
        note(protocol::ThreadState{
            process.isWorker ? process.pid : 0, task.innerId, idOf(name), idOf(wait.object),
            idOf(thread.frames), static_cast<std::uint8_t>(wait.kind),
            static_cast<std::uint8_t>(process.isWorker ? LoopKind::None : loops_.loopOf(thread.frames)),
            isMain, thread.holdsGil});
    }
}

bool ThreadSampler::movesThroughModules() {
    const std::vector<PythonThread> threads = threadsOf(job_, 1);
    const auto main = std::ranges::find(threads, job_.innerPid, &PythonThread::id);
    return main != threads.end() && std::exchange(lastPlace_, main->frames) != main->frames &&
           std::ranges::any_of(main->frames, [](const PythonFrame& frame) {
               return roleOfFrame(frame.code->file, frame.code->function) == FrameRole::Module;
           });
}

std::uint32_t ThreadSampler::idOf(const std::string& text) {
    if (text.empty()) return 0;
    const auto [entry, isNew] = strings_.try_emplace(text, nextId_);
    if (isNew) note(protocol::String{nextId_++}, text);
    return entry->second;
}

std::uint32_t ThreadSampler::idOf(std::span<const PythonFrame> frames) {
    if (stacks_.size() > kMostDefinitions) stacks_.clear();
    std::uint32_t parent = 0;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
        const std::uint32_t file = idOf(frame->code->file), function = idOf(frame->code->function);
        const auto [entry, isNew] =
            stacks_.try_emplace({parent, file, function, static_cast<std::uint32_t>(frame->line)}, nextId_);
        if (isNew) note(protocol::StackNode{nextId_++, parent, file, function, frame->line});
        parent = entry->second;
    }
    return parent;
}

} // namespace vramscope
