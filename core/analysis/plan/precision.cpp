#include "core/analysis/plan/precision.h"

#include "core/analysis/plan/refusal.h"
#include "core/base/hash_map.h"
#include "core/torch/autocast.h"
#include "core/torch/names.h"

namespace vramscope::plan {
namespace {

bool isFloat(const TensorLayout* layout) {
    return layout != nullptr && layout->type.name == "f32";
}

class Autocaster {
public:
    Autocaster(Timetable& table, const DataFlow& flow, std::span<const Block> recorded)
        : table_(table),
          flow_(flow),
          recorded_(recorded),
          ops_(flow.operations),
          unitOf_(ops_.size(), kNone),
          units_(ops_.size()),
          isLow_(recorded.size()),
          wasConverted_(recorded.size()),
          lastNeed_(recorded.size(), kNoMoment) {}

    bool run() {
        findUnits();
        for (std::size_t i = 0; i < recorded_.size(); ++i) {
            if (const std::size_t maker = flow_.blocks[i].maker;
                maker != kNone && unitOf_[maker] != kNone && isFloat(flow_.blocks[i].layout))
                (ops_[maker].isInBackward ? units_[unitOf_[maker]].gradients : units_[unitOf_[maker]].made)
                    .push_back(i);
        }
        noteBackwardReads();
        for (std::size_t i = 0; i < ops_.size(); ++i) {
            if (unitOf_[i] == i) runForward(i);
        }
        for (std::size_t i = 0; i < ops_.size(); ++i) {
            if (unitOf_[i] == i) runBackward(i);
        }
        resize();
        return lowersAny_;
    }

private:
    /// An operator that autocast treats as a whole, with all that it calls.
    struct Unit {
        AutocastPolicy policy = AutocastPolicy::Follows;
        bool isLow = false;
        std::vector<std::size_t> made, gradients;
        std::vector<std::pair<std::size_t, Moment>> saved; // Blocks that its backward reads, and until when.
    };

    void findUnits() {
        std::vector<bool> callsListed(ops_.size());
        HashMap<std::string_view, AutocastPolicy> policies;
        for (std::size_t i = ops_.size(); i-- > 0;) {
            const auto [policy, isNew] = policies.try_emplace(ops_[i].name);
            if (isNew) policy.value() = autocastPolicyOf(ops_[i].name, table_.isOnHost);
            units_[i].policy = policy->second;
            if (ops_[i].parent != kNone && (callsListed[i] || policy->second != AutocastPolicy::Follows))
                callsListed[ops_[i].parent] = true;
        }
        for (std::size_t i = 0; i < ops_.size(); ++i) {
            const Operation& op = ops_[i];
            if (op.isInBackward) {
                unitOf_[i] = op.forward != kNone ? unitOf_[op.forward] : kNone;
            } else if (op.parent != kNone && unitOf_[op.parent] != kNone) {
                unitOf_[i] = unitOf_[op.parent];
            } else if (table_.passAt(op.span.start) != nullptr) {
                // A loss function calls float() on the logits, which did nothing while they were floats.
                for (const Use& use : op.inputs) {
                    if (use.block != kNone && op.name == "to") wasConverted_[use.block] = true;
                }
                if (op.name == "cross_entropy_loss" && !op.inputs.empty() && op.inputs[0].block != kNone &&
                    wasConverted_[op.inputs[0].block])
                    units_[i].policy = AutocastPolicy::Full;
                // The loss names the type of its softmax, and autocast leaves that alone.
                if (op.name == "log_softmax" && op.parent != kNone)
                    units_[i].policy = AutocastPolicy::Follows;
                const bool isComposite =
                    op.isOpaque || (callsListed[i] && units_[i].policy == AutocastPolicy::Follows);
                if (!isComposite) unitOf_[i] = i;
            }
        }
    }

    Moment endOfNode(std::size_t op) const {
        while (ops_[op].parent != kNone) op = ops_[op].parent;
        return ops_[op].span.end;
    }

    void noteBackwardReads() {
        for (std::size_t i = 0; i < ops_.size(); ++i) {
            for (const Use& use : ops_[i].inputs) {
                if (!ops_[i].isInBackward || use.block == kNone) continue;
                if (unitOf_[i] != kNone) units_[unitOf_[i]].saved.emplace_back(use.block, endOfNode(i));
                if (unitOf_[i] == kNone) lastNeed_[use.block] = std::max(lastNeed_[use.block], endOfNode(i));
            }
        }
    }

    bool isCast(const Unit& unit, const Use& use) const {
        return unit.policy != AutocastPolicy::Follows && use.block != kNone && isFloat(use.layout) &&
               isLow_[use.block] != unit.isLow;
    }

    void runForward(std::size_t index) {
        Unit& unit = units_[index];
        const Operation& op = ops_[index];
        // Under autocast already, it was given floats and gave none.
        if (unit.policy == AutocastPolicy::Lower && !op.results.empty() && !isFloat(op.results[0].layout))
            unit.policy = AutocastPolicy::Follows;
        // A normalisation's weights do not raise its precision, and nor does a scalar.
        const auto counts = [&](const Use& use) {
            return isFloat(use.layout) && !use.layout->sizes.empty() &&
                   (use.position == 0 || !op.name.ends_with("_norm"));
        };
        const auto isLow = [this](const Use& use) { return use.block != kNone && isLow_[use.block]; };
        unit.isLow =
            unit.policy != AutocastPolicy::Full && std::ranges::any_of(op.inputs, counts) &&
            (unit.policy == AutocastPolicy::Lower ||
             std::ranges::all_of(op.inputs, [&](const Use& use) { return !counts(use) || isLow(use); }));
        lowersAny_ |= unit.isLow;
        for (const Use& use : op.inputs) {
            if (isCast(unit, use)) addCast(index, use);
        }
        for (const std::size_t block : unit.made) isLow_[block] = unit.isLow;
        for (const auto& [block, until] : unit.saved) lastNeed_[block] = std::max(lastNeed_[block], until);
    }

    void addCast(std::size_t index, const Use& use) {
        Unit& unit = units_[index];
        const Span span = ops_[index].span;
        const Block& source = table_.blocks[use.block];
        const Pass& pass = *table_.passAt(span.start);
        Moment until = span.end + kInstant;
        // What a failed pass would have saved is not known, so all that it still held counts.
        if (table_.failure && pass.whole.end > table_.failure->moment && source.dies == kForever &&
            !pass.backwardStart)
            until = kForever;
        std::erase_if(unit.saved, [&](const auto& read) {
            if (read.first == use.block) until = std::max(until, read.second);
            return read.first == use.block;
        });
        const double share = use.layout->elements() * static_cast<double>(use.layout->type.bytes) /
                             static_cast<double>(recorded_[use.block].bytes);
        Block cast =
            source.sibling(bytesNear(static_cast<double>(source.bytes) * share / (unit.isLow ? 2 : 1)),
                           {span.start + kInstant, until});
        cast.part = Part::Forward;
        cast.lastForwardUse = span.end;
        // Autocast keeps the cast of a parameter itself, but not that of a view of it.
        if (source.purpose == Purpose::Weight && use.needsGradient &&
            use.layout == flow_.blocks[use.block].layout) {
            cast.purpose = Purpose::CachedCast;
            cast.lastForwardUse = pass.backwardStart.value_or(pass.whole.end) - 2 * kInstant;
            cast.dies = std::max(until, cast.lastForwardUse);
            const auto [cached, isNew] = cachedCasts_.try_emplace({use.block, &pass}, added_.size());
            if (!isNew) {
                added_[cached->second].dies = std::max(added_[cached->second].dies, cast.dies);
                return;
            }
        }
        added_.push_back(cast);
    }

    /// The last blocks that its backward hands on are the inputs' gradients, in the inputs' order.
    void runBackward(std::size_t index) {
        const Unit& unit = units_[index];
        std::vector<Use> waiting(ops_[index].inputs.rbegin(), ops_[index].inputs.rend());
        for (auto each = unit.gradients.rbegin(); each != unit.gradients.rend(); ++each) {
            const std::size_t block = *each;
            const Block& gradient = table_.blocks[block];
            const Moment nodeEnd = endOfNode(flow_.blocks[block].maker);
            const auto input = std::ranges::find_if(waiting, [&](const Use& use) {
                return use.needsGradient && use.block != kNone &&
                       use.layout->elements() == flow_.blocks[block].layout->elements();
            });
            const bool leavesNode = gradient.dies > nodeEnd && input != waiting.end();
            isLow_[block] =
                gradient.purpose != Purpose::Gradient && (leavesNode ? isLow_[input->block] : unit.isLow);
            if (leavesNode) waiting.erase(input);
            if (isLow_[block] == unit.isLow || unit.policy == AutocastPolicy::Follows) continue;
            // It is computed in the operator's precision, and converted after the node has let go of its own.
            added_.push_back(gradient.sibling(gradient.bytes / (unit.isLow ? 2 : 1),
                                              {gradient.born, nodeEnd + 3 * kInstant}));
            if (leavesNode) table_.blocks[block].born = nodeEnd + 2 * kInstant;
        }
    }

    void resize() {
        for (std::size_t i = 0; i < recorded_.size(); ++i) {
            Block& block = table_.blocks[i];
            if (isLow_[i] && block.bytes > 0) block.bytes = bytesNear(static_cast<double>(block.bytes) / 2);
            // Where only its copies are saved, it goes after its last use.
            if (block.lastForwardUse != kNoMoment && table_.isSaved(block) &&
                flow_.blocks[i].lastUse > lastNeed_[i] && table_.isInBackward(flow_.blocks[i].lastUse))
                block.dies = std::min(block.dies, std::max(block.lastForwardUse, lastNeed_[i]) + kInstant);
        }
        table_.blocks.insert(table_.blocks.end(), added_.begin(), added_.end());
    }

    Timetable& table_;
    const DataFlow& flow_;
    std::span<const Block> recorded_;
    const std::vector<Operation>& ops_;
    std::vector<std::size_t> unitOf_; // By operation. In backward it is that of the forward operator.
    std::vector<Unit> units_;
    std::vector<bool> isLow_, wasConverted_;
    std::vector<Moment> lastNeed_; // Of backward, for the block itself.
    std::map<std::pair<std::size_t, const Pass*>, std::size_t> cachedCasts_;
    std::vector<Block> added_;
    bool lowersAny_ = false;
};

} // namespace

bool autocast(Timetable& table, const DataFlow& flow, std::span<const Block> recorded) {
    if (std::ranges::any_of(flow.operations,
                            [](const Operation& op) { return compilationsBefore(op.name).has_value(); }))
        throw Refusal(Refusal::Reason::PrecisionOfCompiled);
    return Autocaster(table, flow, recorded).run();
}

} // namespace vramscope::plan
