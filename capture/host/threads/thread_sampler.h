#pragma once

#include <functional>
#include <map>

#include "capture/host/process/processes.h"
#include "capture/host/threads/loops.h"
#include "capture/host/threads/tasks.h"
#include "capture/protocol/ring.h"

namespace vramscope {

/// Reads the threads of a job's process and of its workers, and makes records of them. For one thread.
class ThreadSampler {
public:
    /// Gives the memory of a process that we may not open ourselves. It may give none now, and one later.
    using MemoryLender = std::function<UniqueFd(pid_t)>;

    struct Note {
        protocol::Kind kind;
        std::string body;
    };

    ThreadSampler(const ProcessInfo& job, MemoryLender borrowMemory);

    /// Looks for processes that have started or ended.
    void findWorkers();
    /// Notes where each thread has been since the last sample. Equal samples make one record, of up to
    /// `longest`.
    void sample(Duration longest);
    /// Ends the samples that are open.
    void pauseSampling();
    /// Notes every thread, and what it waits in.
    void dump();
    /// Whether the main thread is in a module, at another place than when this was last asked.
    bool movesThroughModules();

    /// False if the job's own Python stacks cannot be read.
    bool hasStacks() const { return job_.interpreter.has_value(); }
    std::vector<Note> takeNotes() { return std::exchange(notes_, {}); }

private:
    struct Run {
        std::vector<PythonFrame> frames;
        protocol::StackSample record{};
    };

    struct Watched {
        pid_t pid = 0, innerPid = 0;
        bool isWorker = false;
        std::optional<Interpreter> interpreter;
        int triesLeft = 3;            // A process that has just started may not have loaded Python yet.
        std::map<pid_t, pid_t> tasks; // Our ids for its own, in a container.
        std::map<pid_t, Run> runs;
    };

    void open(Watched& process);
    static std::vector<PythonThread> threadsOf(Watched& process, int tries);
    static TaskWait waitOf(Watched& process, pid_t thread);
    void sample(Watched& process, TimeRange range, Duration longest);
    void endRuns(Watched& process);
    void dump(Watched& process);
    std::uint32_t idOf(const std::string& text);
    std::uint32_t idOf(std::span<const PythonFrame> frames);
    template <class Payload>
    void note(const Payload& payload, std::string_view text = {}) {
        notes_.push_back({Payload::kKind, std::string(protocol::bytesOf(payload)).append(text)});
    }

    MemoryLender borrowMemory_;
    Watched job_;
    std::map<pid_t, Watched> workers_;
    std::map<pid_t, pid_t> parents_; // Of every process that was there at the last look.
    LoopReader loops_;
    std::int64_t lastSample_ = 0;
    std::vector<PythonFrame> lastPlace_;
    std::map<std::string, std::uint32_t> strings_;
    std::map<std::array<std::uint32_t, 4>, std::uint32_t> stacks_;
    std::uint32_t nextId_ = protocol::kFirstIdOfHost;
    std::vector<Note> notes_;
};

} // namespace vramscope
