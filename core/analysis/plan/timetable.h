// What a plan works on: the size and lifetime of each block in a few steps of a job. A change to the job is
// an edit of these, and the allocator's model then replays them.
#pragma once

#include <span>

#include "core/store/recording.h"

namespace vramscope::plan {

/// The number of a memory event. What a change adds lies between two, or after the last.
using Moment = double;
inline constexpr Moment kForever = 1e15, kNoMoment = -1;
/// Shorter than the distance between any two moments whose order matters.
inline constexpr Moment kInstant = 1e-4;

struct Span {
    Moment start = 0, end = 0;

    bool contains(Moment moment) const { return moment >= start && moment <= end; }
    Moment length() const { return end - start; }
    Span moved(Moment by) const { return {start + by, end + by}; }
};

/// The place of the item whose span has the moment, among items that are in order and do not overlap.
template <class Items, class SpanOf = std::identity>
std::optional<std::size_t> indexAround(const Items& items, Moment moment, const SpanOf& spanOf = {}) {
    const auto found = std::ranges::partition_point(
        items, [&](const auto& item) { return std::invoke(spanOf, item).end < moment; });
    if (found == items.end() || !std::invoke(spanOf, *found).contains(moment)) return std::nullopt;
    return found - items.begin();
}

enum class Purpose : std::uint8_t {
    Other,
    Weight, // A parameter or a buffer.
    Gradient,
    Bucket, // Of DDP.
    OptimizerState,
    CachedCast, // Of a parameter, by autocast.
};

/// Where in a step a block is made.
enum class Part : std::uint8_t { Setup, Forward, Backward, Optimizer };

struct Block {
    std::int64_t bytes = 0; // As requested.
    Moment born = 0, dies = kForever;
    Moment lastForwardUse = kNoMoment; // Known only with data flow.
    MemoryEventId event;               // Of the recorded block that it is, or is made after.
    std::uint16_t arena = 0;
    Purpose purpose = Purpose::Other;
    Part part = Part::Setup;

    bool isAliveAt(Moment moment) const { return born <= moment && dies > moment; }
    Block moved(Moment by) const {
        Block copy = *this;
        copy.born += by;
        if (dies != kForever) copy.dies += by;
        if (lastForwardUse != kNoMoment) copy.lastForwardUse += by;
        return copy;
    }
    /// A block in the same place, for a change to add.
    Block sibling(std::int64_t size, Span life, Purpose kind = Purpose::Other) const {
        return {size, life.start, life.end, kNoMoment, event, arena, kind, part};
    }
};

/// A forward pass, and its backward pass if it has one.
struct Pass {
    Span whole;
    std::optional<Moment> backwardStart;

    bool isInBackward(Moment moment) const {
        return backwardStart && moment >= *backwardStart && moment <= whole.end;
    }
};

struct ModuleName {
    std::string path, className;
    bool isNumbered = false; // It is an item of a list of modules.
};

/// A module's forward work.
struct ModuleCall {
    Span span;
    std::size_t name = 0;
    std::size_t depth = 0; // 0 for a model.
    Duration time = 0;
    std::int64_t weightBytes = kUnknown, weightCount = kUnknown; // That it reads. Known only with data flow.
};

/// A request that the device refused, which ended the job's step.
struct Failure {
    Moment moment = 0;
    Part part = Part::Forward;
};

struct Timetable {
    /// The recorded ones come first, in order of birth, and keep their places through changes of size. One
    /// with no bytes has been taken out.
    std::vector<Block> blocks;
    std::vector<Pass> passes;
    std::vector<Span> optimizerRuns;
    std::vector<Span> steps;
    std::vector<ModuleCall> calls; // In order of start, the outer one first.
    std::shared_ptr<std::vector<ModuleName>> names;
    std::vector<std::pair<Moment, std::uint16_t>> cacheEmptyings; // Each with its private pool, or 0.
    std::vector<std::uint16_t> privatePools;                      // By arena.
    /// The stretches of the recording that it covers. A long recording's middle is left out.
    std::vector<Span> covered;
    Moment end = 0;
    Span shown; // By the curve.
    std::optional<Failure> failure;
    bool isOnHost = false;

    Moment start() const { return covered.front().start; }
    bool trains() const {
        return std::ranges::any_of(passes, [](const Pass& pass) { return pass.backwardStart.has_value(); });
    }
    const Pass* passAt(Moment moment) const {
        const auto index = indexAround(passes, moment, &Pass::whole);
        return index ? &passes[*index] : nullptr;
    }
    bool isInBackward(Moment moment) const {
        const Pass* pass = passAt(moment);
        return pass != nullptr && pass->isInBackward(moment);
    }
    Part partAt(Moment moment) const;
    /// Whether forward made it, and autograd kept it for that pass's backward.
    bool isSaved(const Block& block) const;
    std::vector<std::int64_t> sizesOf(Purpose purpose, Moment aliveAt) const;
    /// Drops the blocks that were taken out, and puts the others in order of birth.
    void tidy();
};

/// The moment between the last event before `time` and the next.
inline Moment momentAt(const SpaceMemory& memory, Timestamp time) {
    return static_cast<Moment>(memory.eventsBefore(time)) - 0.5;
}

inline Span momentsOf(const SpaceMemory& memory, TimeRange range) {
    return {momentAt(memory, range.start), momentAt(memory, range.end + 1)};
}

/// The time of the last event up to the moment.
Timestamp timeAt(const SpaceMemory& memory, Moment moment);

/// Keeps a predicted size far below an overflow.
std::int64_t bytesNear(double bytes);

/// The most bytes that are alive at once, and when. It is quick, and exact only to one memory event.
std::pair<std::int64_t, Moment> roughPeakOf(const Timetable& table, std::span<const Block> blocks);

} // namespace vramscope::plan
