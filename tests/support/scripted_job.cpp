#include "tests/support/scripted_job.h"

namespace vramscope::testing {
namespace {

/// Segments start at multiples of this, so a block's address names its segment.
constexpr ScriptedJob::Address kSegmentSpacing = std::uint64_t{1} << 36;

} // namespace

ScriptedJob::ScriptedJob(Start start) {
    builder_.startCudaEmpty();
    if (start == Start::AtOnce) builder_.start();
}

RecordingPtr ScriptedJob::finish() {
    builder_.advanceTo(now_);
    builder_.finish();
    return builder_.store().snapshot();
}

ScriptedJob& ScriptedJob::at(int line, std::string_view file, std::string_view function) {
    Symbols& symbols = builder_.symbols();
    stack_ = symbols.stack({{}, symbols.string(file), symbols.string(function), line});
    return *this;
}

ScriptedJob& ScriptedJob::in(MemorySpace space) {
    space_ = space;
    return *this;
}

ScriptedJob& ScriptedJob::onStream(std::uint64_t stream) {
    stream_ = stream;
    return *this;
}

ScriptedJob& ScriptedJob::inPool(std::uint16_t pool) {
    std::vector<PoolId>& pools = metadata().pools;
    while (pools.size() < pool) pools.push_back({0, std::ssize(pools) + 1});
    pool_ = pool;
    return *this;
}

MemoryEvent ScriptedJob::apply(MemoryAction action, Address address, std::int64_t bytes) {
    const bool hasPool = action >= MemoryAction::SegmentAlloc;
    const MemoryEvent event{.time = ++now_,
                            .address = address,
                            .size = bytes,
                            .requested = action == MemoryAction::Alloc ? bytes : kUnknown,
                            .stream = stream_,
                            .stack = stack_,
                            .op = call_,
                            .action = action,
                            .pool = hasPool ? pool_ : std::uint16_t{0}};
    builder_.memory(space_).apply(event);
    return event;
}

void ScriptedJob::countBlock(Address block, int change) {
    if (!space_.isHost()) segments_.at(block - block % kSegmentSpacing).blocks += change;
}

ScriptedJob::Address ScriptedJob::allocate(std::int64_t bytes) {
    if (space_.isHost()) return place(lastAddress_ += kSegmentSpacing, bytes);
    for (const auto& [address, segment] : segments_) {
        if (segment.blocks == 0 && segment.space == space_ && segment.event.size == bytes &&
            segment.event.stream == stream_ && segment.event.pool == pool_)
            return place(address, bytes);
    }
    return place(reserve(bytes), bytes);
}

ScriptedJob::Address ScriptedJob::reserve(std::int64_t bytes) {
    lastAddress_ += kSegmentSpacing;
    segments_[lastAddress_] = {apply(MemoryAction::SegmentAlloc, lastAddress_, bytes), space_};
    return lastAddress_;
}

ScriptedJob::Address ScriptedJob::place(Address address, std::int64_t bytes) {
    apply(MemoryAction::Alloc, address, bytes);
    countBlock(address, 1);
    return address;
}

void ScriptedJob::free(Address block) {
    apply(MemoryAction::Free, block);
    countBlock(block, -1);
}

void ScriptedJob::holdBack(Address block) {
    apply(MemoryAction::FreeRequested, block);
}

void ScriptedJob::complete(Address block) {
    apply(MemoryAction::FreeCompleted, block);
    countBlock(block, -1);
}

void ScriptedJob::emptyCache() {
    std::erase_if(segments_, [this](const auto& entry) {
        const Reservation& segment = entry.second;
        if (segment.blocks > 0 || segment.space != space_ || segment.event.pool != pool_) return false;
        apply(MemoryAction::SegmentFree, entry.first, segment.event.size);
        return true;
    });
}

void ScriptedJob::countRetry() {
    builder_.memory(space_).setRetryCount(++now_, ++retries_);
}

void ScriptedJob::runOutOfMemory(std::int64_t request, std::int64_t freeOnDevice) {
    apply(MemoryAction::OutOfMemory, freeOnDevice, request);
}

SliceId ScriptedJob::call(std::string_view name, Duration time, const Body& body, SliceId forward) {
    metadata().hasOperators = true;
    const Timestamp start = now_;
    call_ = builder_.store().add(Slice{.start = start,
                                       .name = builder_.symbols().string(name),
                                       .track = builder_.symbols().threadTrack(TrackKind::Operators, 1),
                                       .forward = forward,
                                       .stack = stack_});
    if (body) body();
    now_ = std::max(now_, start + time);
    builder_.store().endSlice(call_, now_);
    return std::exchange(call_, {});
}

void ScriptedJob::launch(std::string_view kernel, Duration time) {
    metadata().hasKernels = true;
    builder_.gpu().addLinkedWork({.start = now_,
                                  .end = now_ + time,
                                  .launched = now_,
                                  .name = builder_.symbols().string(kernel),
                                  .op = call_,
                                  .stack = stack_},
                                 space_, static_cast<std::int64_t>(stream_));
}

void ScriptedJob::steps(int count, const std::function<void(int)>& body) {
    for (int step = 0; step < count; ++step) {
        const Timestamp start = now_;
        body(step);
        builder_.store().add(Step{{start, now_}});
    }
}

} // namespace vramscope::testing
