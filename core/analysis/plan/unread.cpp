#include "core/analysis/plan/unread.h"

#include "core/analysis/owners/censuses.h"

namespace vramscope::plan {
namespace {

class UnreadFinder {
public:
    UnreadFinder(const Recording& recording, const SpaceMemory& memory, const Timetable& table,
                 const DataFlow& flow)
        : recording_(recording), memory_(memory), table_(table), flow_(flow) {}

    std::vector<Unread> run() {
        constexpr std::int64_t kMattersFromOneIn = 100;
        const auto [peakBytes, peak] = typicalPeak();
        std::map<StackId, Unread> byStack; // All gradients go under none.
        const auto owners = ownersOfBlocks(recording_, memory_);
        for (std::size_t i = 0; i < table_.blocks.size(); ++i) {
            const Block& block = table_.blocks[i];
            const auto owner = owners.find(block.event.index());
            const bool areGradients = block.purpose == Purpose::Gradient;
            const StackId stack = areGradients ? StackId() : memory_.events[block.event].stack;
            if (!areGradients && !stack) continue;
            Unread& group = byStack[stack];
            if (owner != owners.end() && recording_.owners[owner->second].kind == OwnerKind::Python &&
                !areGradients)
                group.variable = recording_.owners[owner->second].path;
            if (!isHeldByJob(i)) continue;
            group.blocks.push_back(i);
            if (!block.isAliveAt(peak) || flow_.blocks[i].lastUse >= peak || !isKnownUnread(i)) continue;
            if (areGradients &&
                (table_.partAt(peak) == Part::Optimizer || table_.passAt(peak) == table_.passAt(block.born)))
                continue;
            if (group.bytes == 0) describe(group, i, peak);
            group.bytes += block.bytes;
        }
        std::vector<Unread> found = mergedByVariable(byStack);
        std::erase_if(found, [least = peakBytes / kMattersFromOneIn](const Unread& each) {
            return each.bytes <= least;
        });
        for (Unread& group : found) addOlderTwin(group);
        return found;
    }

private:
    /// A first step may hold blocks from before the recording, of which nothing is known. A later one serves
    /// if it is as high.
    std::pair<std::int64_t, Moment> typicalPeak() const {
        const auto highest = roughPeakOf(table_, table_.blocks);
        if (table_.steps.size() < 3) return highest;
        std::vector<Block> later = table_.blocks;
        for (Block& block : later) {
            block.born = std::max(block.born, table_.steps[1].start);
            block.dies = std::max(block.dies, block.born);
        }
        const auto typical = roughPeakOf(table_, later);
        return typical.first >= highest.first - highest.first / 100 ? typical : highest;
    }

    /// What the same line had made before the recording began.
    void addOlderTwin(Unread& group) const {
        for (std::size_t i = 0; i < table_.blocks.size() && table_.blocks[i].born < 0 && !group.isNeverFreed;
             ++i) {
            const Block& block = table_.blocks[i];
            if (block.dies != kForever && flow_.blocks[i].layout == nullptr &&
                memory_.events[block.event].size == memory_.events[group.example].size)
                return group.blocks.push_back(i);
        }
    }

    /// What autograd frees is not the job's to drop.
    bool isHeldByJob(std::size_t index) const {
        const Block& block = table_.blocks[index];
        if (flow_.blocks[index].layout == nullptr || table_.isInBackward(block.dies)) return false;
        const MemoryEventId end = memory_.endOf(block.event);
        if (end && memory_.events[end].op) return false;
        return block.purpose == Purpose::Gradient
                   ? !table_.optimizerRuns.empty()
                   : block.purpose == Purpose::Other && block.part != Part::Optimizer;
    }

    /// One that outlives the recording may be read after it, so a whole step must have gone by without that.
    bool isKnownUnread(std::size_t index) const {
        return table_.blocks[index].dies != kForever ||
               (table_.blocks[index].purpose == Purpose::Other && table_.steps.size() > 1 &&
                flow_.blocks[index].lastUse < table_.steps[table_.steps.size() - 2].start) ||
               (table_.blocks[index].part != Part::Setup && memory_.endOf(table_.blocks[index].event) &&
                !table_.failure);
    }

    /// The outermost first.
    std::vector<StackId> framesOf(StackId stack) const {
        std::vector<StackId> frames;
        for (; stack; stack = recording_.stacks[stack].parent) frames.push_back(stack);
        std::ranges::reverse(frames);
        return frames;
    }

    /// How many frames are of the same calls. The last may stand at different lines.
    std::size_t sharedDepth(std::span<const StackId> first, std::span<const StackId> second) const {
        const auto [mine, theirs] = std::ranges::mismatch(first, second);
        const bool isSameCall = mine != first.end() && theirs != second.end() &&
                                recording_.stacks[*mine].file == recording_.stacks[*theirs].file &&
                                recording_.stacks[*mine].function == recording_.stacks[*theirs].function;
        return mine - first.begin() + (isSameCall ? 1 : 0);
    }

    /// Autograd's own thread has no Python frames, so for backward it is the line that called it.
    StackId stackAt(Moment moment) const {
        if (const Pass* pass = table_.passAt(moment); pass != nullptr && pass->isInBackward(moment))
            moment = pass->backwardStart.value_or(0);
        return memory_.events[static_cast<std::size_t>(std::max(0.0, moment))].stack;
    }

    /// The variable is in the innermost function that runs from the block's making until its end.
    void describe(Unread& group, std::size_t index, Moment peak) const {
        const Block& block = table_.blocks[index];
        group.example = block.event;
        group.areGradients = block.purpose == Purpose::Gradient;
        group.isNeverFreed = block.part == Part::Setup && block.dies == kForever;
        const std::vector<StackId> made = framesOf(memory_.events[block.event].stack);
        const MemoryEventId end = memory_.endOf(block.event);
        const std::size_t untilFreed = end ? sharedDepth(made, framesOf(memory_.events[end].stack)) : 0;
        const std::size_t untilPeak = sharedDepth(made, framesOf(stackAt(peak)));
        const bool isOfSamePass =
            table_.passAt(peak) == table_.passAt(block.born) || table_.partAt(peak) == Part::Optimizer;
        const std::size_t depth = untilFreed == 0 ? untilPeak
                                  : isOfSamePass  ? std::min(untilPeak, untilFreed + 1)
                                                  : untilFreed;
        if (depth == 0 || group.areGradients) return;
        group.madeAt = made[depth - 1];
        const std::size_t user = flow_.blocks[index].lastForwardUser;
        const std::vector<StackId> used =
            user != kNone ? framesOf(recording_.slices[flow_.operations[user].slice].stack) : made;
        if (sharedDepth(made, used) >= depth) group.lastUsedAt = used[depth - 1];
    }

    static std::vector<Unread> mergedByVariable(std::map<StackId, Unread>& byStack) {
        std::vector<Unread> groups, merged;
        for (auto& [stack, group] : byStack) {
            if (group.bytes > 0) groups.push_back(std::move(group));
        }
        std::ranges::stable_sort(groups, std::greater<>(), &Unread::bytes);
        std::map<std::tuple<StringId, StackId, StackId>, std::size_t> places;
        for (Unread& group : groups) {
            const auto [place, isNew] =
                places.try_emplace({group.variable, group.madeAt, group.lastUsedAt}, merged.size());
            if (isNew) {
                merged.push_back(std::move(group));
                continue;
            }
            Unread& first = merged[place->second];
            first.bytes += group.bytes;
            first.blocks.insert(first.blocks.end(), group.blocks.begin(), group.blocks.end());
        }
        std::ranges::stable_sort(merged, std::greater<>(), &Unread::bytes);
        return merged;
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    const Timetable& table_;
    const DataFlow& flow_;
};

} // namespace

std::vector<Unread> findUnread(const Recording& recording, const SpaceMemory& memory, const Timetable& table,
                               const DataFlow& flow) {
    return UnreadFinder(recording, memory, table, flow).run();
}

void dropUnread(Timetable& table, const DataFlow& flow, std::span<const Unread> unread) {
    for (const Unread& group : unread) {
        for (const std::size_t index : group.blocks) {
            Block& block = table.blocks[index];
            Moment lastUse = flow.blocks[index].lastUse;
            // zero_grad() comes after the whole of the optimizer's step.
            if (const auto run =
                    group.areGradients ? indexAround(table.optimizerRuns, lastUse) : std::nullopt)
                lastUse = table.optimizerRuns[*run].end + 0.25;
            const bool mayBeNeeded = table.failure && block.dies == kForever && !table.passes.empty() &&
                                     block.born >= table.passes.back().whole.start;
            if (!mayBeNeeded) block.dies = std::min(block.dies, std::max(block.born, lastUse) + kInstant);
        }
    }
}

} // namespace vramscope::plan
