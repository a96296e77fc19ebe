#include "core/analysis/plan/sharding.h"

#include <numeric>

#include "core/analysis/memory/stack_flags.h"
#include "core/base/text.h"

namespace vramscope::plan {
namespace {

class Sharder {
public:
    Sharder(Timetable& table, std::int64_t ranks) : table_(table), ranks_(ranks) {
        // On a GPU, gathering and reducing each have a stream, and so a cache, of their own.
        gatherArena_ =
            static_cast<std::uint16_t>(std::min<std::size_t>(table.privatePools.size(), UINT16_MAX - 1));
        table.privatePools.resize(std::max<std::size_t>(table.privatePools.size(), gatherArena_ + 2));
    }

    void run(std::span<const KeptWork> layers) {
        if (table_.passes.empty()) return;
        weights_ = table_.sizesOf(Purpose::Weight, table_.passes.back().whole.start);
        for (const Block& block : table_.blocks) {
            if (block.purpose == Purpose::Weight) ownArena_ = block.arena;
        }
        for (const Pass& pass : table_.passes) {
            std::vector<Unit> units;
            for (const KeptWork& layer : layers) {
                const ModuleCall& call = table_.calls[layer.call];
                if (pass.whole.contains(call.span.end))
                    units.push_back({call.span, layer.backward, call.weightBytes});
            }
            runPass(pass, units);
        }
        for (Block& block : table_.blocks) {
            if (block.purpose == Purpose::Bucket) block.bytes = 0;
            if (block.purpose == Purpose::Weight || block.purpose == Purpose::OptimizerState ||
                block.part == Part::Optimizer)
                block.bytes = shareOf(block.bytes);
        }
        table_.blocks.insert(table_.blocks.end(), added_.begin(), added_.end());
    }

private:
    struct Unit {
        Span forward;
        std::optional<Span> backward;
        std::int64_t weights = 0, gradients = 0;
        Moment gradientsDie = 0;
    };

    std::int64_t shareOf(std::int64_t bytes) const { return (bytes + ranks_ - 1) / ranks_; }

    void add(std::int64_t bytes, Span life, std::uint16_t arena) {
        if (bytes > 0 && life.length() > 0)
            added_.push_back({.bytes = bytes, .born = life.start, .dies = life.end, .arena = arena});
    }

    /// Gloo works on a copy of each collective's buffer.
    void addCollective(std::int64_t bytes, Span life, std::uint16_t arena) {
        add(bytes, life, arena);
        if (table_.isOnHost) add(bytes, {life.start, life.start + kInstant / 2}, arena);
    }

    /// The unsharded parameters are tensors of their own, and each finds its own hole.
    void addWeights(std::int64_t bytes, Span life) {
        constexpr std::int64_t kPieces = 4;
        for (int i = 0; i < kPieces; ++i) add(bytes / kPieces, life, ownArena_);
    }

    /// A whole gradient lasts until its unit's backward ends.
    void assignGradients(const Pass& pass, std::vector<Unit>& units, Unit& model) {
        std::vector<Unit*> byBackward;
        for (Unit& unit : units) {
            if (unit.backward) byBackward.push_back(&unit);
        }
        std::ranges::sort(byBackward, {}, [](const Unit* unit) { return unit->backward->start; });
        for (std::size_t i = 0; i + 1 < byBackward.size(); ++i)
            byBackward[i]->backward->end = byBackward[i + 1]->backward->start - kInstant;
        for (Block& block : table_.blocks) {
            if (block.purpose != Purpose::Gradient || block.bytes == 0) continue;
            if (block.part == Part::Setup && &pass == table_.passes.data())
                block.bytes = shareOf(block.bytes);
            if (!pass.isInBackward(block.born)) continue;
            const auto index = indexAround(byBackward, block.born,
                                           [](const Unit* unit) { return unit->backward.value_or(Span()); });
            Unit& unit = index ? *byBackward[*index] : model;
            unit.gradients += block.bytes;
            unit.gradientsDie = std::max(unit.gradientsDie, block.dies);
            block.dies = unit.backward.value_or(pass.whole).end - 5 * kInstant;
        }
    }

    /// Without data flow, a layer has the parameters of its gradients, and an even share of the frozen ones
    /// that all layers seem to have.
    std::int64_t frozenInEach(const Pass& pass, std::size_t units) const {
        std::map<std::int64_t, std::int64_t> counts;
        for (const std::int64_t size : weights_) ++counts[size];
        for (const Block& block : table_.blocks) {
            if (block.purpose == Purpose::Gradient && pass.isInBackward(block.born)) --counts[block.bytes];
        }
        std::int64_t bytes = 0;
        for (const auto& [size, count] : counts)
            bytes += size * (std::max<std::int64_t>(0, count) /
                             static_cast<std::int64_t>(std::max<std::size_t>(1, units)));
        return bytes;
    }

    void runPass(const Pass& pass, std::vector<Unit>& units) {
        const Moment forwardEnd = pass.backwardStart.value_or(pass.whole.end);
        Unit model{{pass.whole.start, forwardEnd},
                   Span{forwardEnd, pass.whole.end},
                   std::accumulate(weights_.begin(), weights_.end(), std::int64_t{0})};
        assignGradients(pass, units, model);
        // The later passes of a step add to gradients that are there, and show no sizes.
        if (frozen_ == kUnknown && pass.backwardStart) frozen_ = frozenInEach(pass, units.size());
        for (std::size_t i = 0; i < units.size(); ++i) {
            if (units[i].weights == kUnknown)
                units[i].weights =
                    units[i].gradients == 0 && i < earlier_.size()
                        ? earlier_[i].weights
                        : units[i].gradients +
                              (frozen_ != kUnknown ? frozen_ : frozenInEach(pass, units.size()));
            model.weights -= units[i].weights;
        }
        earlier_ = units;
        addWeights(model.weights, {pass.whole.start + kInstant, pass.whole.end - 7 * kInstant});
        addCollective(model.weights,
                      {pass.whole.start, units.empty() ? forwardEnd : units[0].forward.start + kInstant},
                      gatherArena_);
        for (std::size_t i = 0; i < units.size(); ++i) {
            const Span span = units[i].forward;
            addCollective(
                units[i].weights,
                {span.start, i + 1 < units.size() ? units[i + 1].forward.start + kInstant : forwardEnd},
                gatherArena_);
            addWeights(units[i].weights, {span.start + 2 * kInstant, span.end});
        }
        if (!pass.backwardStart) return;
        std::erase_if(units, [](const Unit& unit) { return !unit.backward; });
        std::ranges::sort(units, {}, [](const Unit& unit) { return unit.backward.value_or(Span()).start; });
        units.push_back(model);
        Moment fetched = forwardEnd;
        for (std::size_t i = 0; i < units.size(); ++i) {
            const Span span = units[i].backward.value_or(Span());
            if (i + 1 < units.size()) {
                addCollective(units[i].weights, {fetched, span.start - kInstant / 4}, gatherArena_);
                addWeights(units[i].weights, {span.start - kInstant / 2, span.end - 7 * kInstant});
                fetched = span.start;
            }
            const Moment reduced =
                i + 1 < units.size() ? units[i + 1].backward.value_or(Span()).end - 7 * kInstant : span.end;
            add(units[i].gradients, {span.end - 6 * kInstant, reduced}, ownArena_);
            if (table_.isOnHost)
                add(units[i].gradients, {span.end - 4 * kInstant, span.end - 3 * kInstant}, ownArena_);
            add(shareOf(units[i].gradients), {span.end - 4 * kInstant, units[i].gradientsDie},
                gatherArena_ + 1);
        }
    }

    Timetable& table_;
    const std::int64_t ranks_;
    std::uint16_t ownArena_ = 0, gatherArena_ = 0;
    std::vector<std::int64_t> weights_;
    std::int64_t frozen_ = kUnknown;
    std::vector<Unit> earlier_;
    std::vector<Block> added_;
};

} // namespace

bool usesFsdp(const Recording& recording, const SpaceMemory& memory, const Timetable& table) {
    StackFlags isOfFsdp(recording, [&recording](const StackNode& frame) {
        return contains(recording.text(frame.file), "torch/distributed/fsdp/") &&
                       recording.text(frame.function) != "<module>"
                   ? 1U
                   : 0U;
    });
    return std::ranges::any_of(table.blocks, [&](const Block& block) {
        return block.part == Part::Forward && isOfFsdp.of(memory.events[block.event].stack) != 0;
    });
}

void shard(Timetable& table, std::span<const KeptWork> layers, std::int64_t ranks) {
    Sharder(table, ranks).run(layers);
}

} // namespace vramscope::plan
