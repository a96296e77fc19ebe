// Builds a recording from a few lines that read like the job:
//
//     ScriptedJob job;
//     job.steps(10, [&](int) { job.at(12).allocate(kMiB); }); // Line 12 leaks.
//     const RecordingPtr recording = job.finish();
//
// It does not use the allocator model, so that the model can be tested against it.
#pragma once

#include <functional>

#include "core/ingest/recording_builder.h"

namespace vramscope::testing {

inline constexpr std::int64_t kMiB = 1 << 20;

/// Each memory event takes a nanosecond. Other time passes only in calls and waits.
class ScriptedJob {
public:
    using Address = std::uint64_t;
    using Body = std::function<void()>;
    /// A late recording begins at startRecording(), with the memory that the job has by then.
    enum class Start { AtOnce, Late };

    explicit ScriptedJob(Start start = Start::AtOnce);
    void startRecording() { builder_.start(); }
    Metadata& metadata() { return builder_.metadata(); }
    RecordingPtr finish();

    // These say where the events that follow come from. At first that is cuda:0, with no stack.
    ScriptedJob& at(int line, std::string_view file = "train.py", std::string_view function = "main");
    ScriptedJob& in(MemorySpace space);
    ScriptedJob& onStream(std::uint64_t stream);
    /// 0 is the default pool.
    ScriptedJob& inPool(std::uint16_t pool);

    /// Fills an idle segment of just that size, or else a new one. PyTorch does the same for an even number
    /// of MiB from 10 on, if it has no larger hole. Host memory has no segments.
    Address allocate(std::int64_t bytes);
    /// A segment that place() can put blocks in.
    Address reserve(std::int64_t bytes);
    Address place(Address address, std::int64_t bytes);
    void free(Address block);
    /// Frees a block that another stream uses until complete().
    void holdBack(Address block);
    void complete(Address block);
    /// Gives back the idle segments of the current pool.
    void emptyCache();
    /// Raises PyTorch's counter of retries.
    void countRetry();
    void runOutOfMemory(std::int64_t request, std::int64_t freeOnDevice);

    void wait(Duration time) { now_ += time; }
    /// An operator that runs `body` as it starts. With `forward`, it is that call's backward.
    SliceId call(std::string_view name, Duration time, const Body& body = {}, SliceId forward = {});
    /// The kernel starts at once on the current stream, which must be free. The job does not wait for it.
    void launch(std::string_view kernel, Duration time);
    /// Runs `body` with the numbers from 0, and ends a step after each.
    void steps(int count, const std::function<void(int)>& body);

private:
    struct Reservation {
        MemoryEvent event;
        MemorySpace space;
        int blocks = 0;
    };

    MemoryEvent apply(MemoryAction action, Address address, std::int64_t bytes = 0);
    void countBlock(Address block, int change);

    RecordingBuilder builder_;
    MemorySpace space_ = cuda(0);
    StackId stack_;
    SliceId call_;
    std::uint64_t stream_ = 0;
    std::uint16_t pool_ = 0;
    Timestamp now_ = 0;
    Address lastAddress_ = 0;
    std::int64_t retries_ = 0;
    std::map<Address, Reservation> segments_;
};

} // namespace vramscope::testing
