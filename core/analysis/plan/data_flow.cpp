#include "core/analysis/plan/data_flow.h"

#include <set>

#include "core/base/hash_map.h"
#include "core/torch/names.h"

namespace vramscope::plan {
namespace {

class FlowReader {
public:
    FlowReader(const Recording& recording, const SpaceMemory& memory, Timetable& table)
        : recording_(recording), memory_(memory), table_(table) {}

    std::unique_ptr<DataFlow> run() {
        flow_->blocks.resize(table_.blocks.size());
        for (const TensorUse& use : memory_.uses) {
            passEvents(use.time);
            add(use);
        }
        if (flow_->operations.empty()) return nullptr;
        for (std::size_t i = 0; i < table_.blocks.size(); ++i) {
            const SliceId op = memory_.events[table_.blocks[i].event].op;
            if (table_.blocks[i].part != Part::Setup) flow_->blocks[i].maker = operationOf(op);
        }
        orderByEnd();
        keepForOpaqueBackward();
        findWeights();
        return std::move(flow_);
    }

private:
    void passEvents(Timestamp time) {
        while (events_ < memory_.events.size() && memory_.events.inPlace(events_).time <= time) ++events_;
        for (; nextBlock_ < table_.blocks.size() &&
               table_.blocks[nextBlock_].born < static_cast<Moment>(events_);
             ++nextBlock_)
            blockAt_[memory_.events[table_.blocks[nextBlock_].event].address] = nextBlock_;
    }

    std::size_t operationOf(SliceId id) {
        if (!id) return kNone;
        std::vector<SliceId> missing;
        for (SliceId each = id; each && !operations_.contains(each.raw());
             each = recording_.slices[each].parent)
            missing.push_back(each);
        for (; !missing.empty(); missing.pop_back()) addOperation(missing.back());
        return operations_.at(id.raw());
    }

    void addOperation(SliceId id) {
        constexpr std::string_view kOwn = "aten::";
        const Slice slice = recording_.slices[id];
        Operation op{.name = recording_.text(slice.name),
                     .slice = id,
                     .span = momentsOf(memory_, recording_.rangeOf(id))};
        const bool isEngine = slice.kind == SliceKind::BackwardNode || op.name.starts_with(kNodeWrapper);
        op.isOpaque = !op.name.starts_with(kOwn) && !isEngine;
        if (op.name.starts_with(kOwn)) op.name.remove_prefix(kOwn.size());
        if (slice.parent) op.parent = operations_.at(slice.parent.raw());
        if (const auto forward = operations_.find(slice.forward.raw()); forward != operations_.end())
            op.forward = forward->second;
        op.isInBackward = isEngine || (op.parent != kNone && flow_->operations[op.parent].isInBackward);
        op.isInModule = static_cast<bool>(slice.moduleCall);
        operations_[id.raw()] = flow_->operations.size();
        flow_->operations.push_back(std::move(op));
    }

    void add(const TensorUse& row) {
        const Moment moment = static_cast<Moment>(events_) - 0.5;
        Use use{.position = row.position, .needsGradient = row.needsGradient};
        if (const auto found = blockAt_.find(row.address); found != blockAt_.end()) {
            const Block& block = table_.blocks[found->second];
            if (memory_.endIndexOf(block.event.index()) >= events_) use.block = found->second;
        }
        if (use.block != kNone) flow_->blocks[use.block].lastUse = moment;
        if (!row.op || !indexAround(table_.covered, moment)) return;
        const auto [layout, isNew] = flow_->layouts.try_emplace(row.layout);
        if (isNew) layout->second = parseLayout(recording_.text(row.layout));
        if (!layout->second) return;
        use.layout = &*layout->second;
        const std::size_t index = operationOf(row.op);
        Operation& op = flow_->operations[index];
        (row.isResult ? op.results : op.inputs).push_back(use);
        if (use.block == kNone) return;
        BlockFlow& block = flow_->blocks[use.block];
        if (block.layout == nullptr) block.layout = use.layout;
        block.needsGradient |= use.needsGradient;
        block.lastUse = std::max(moment, op.span.end);
        if (op.isInBackward) return;
        block.lastForwardUser = index;
        table_.blocks[use.block].lastForwardUse = block.lastUse;
    }

    void orderByEnd() {
        std::vector<std::pair<Timestamp, std::size_t>> ends;
        for (std::size_t i = 0; i < flow_->operations.size(); ++i)
            ends.emplace_back(recording_.rangeOf(flow_->operations[i].slice).end, kNone - i);
        std::ranges::sort(ends);
        for (const auto& [end, key] : ends) {
            const Operation& op = flow_->operations[kNone - key];
            if (!op.inputs.empty() || !op.results.empty()) flow_->byEnd.push_back(kNone - key);
        }
    }

    /// The backward of a custom function or a compiled region may read all that its forward had.
    void keepForOpaqueBackward() {
        const auto keep = [this](std::size_t op, std::size_t block) {
            for (; op != kNone && block != kNone; op = flow_->operations[op].parent) {
                const Operation& each = flow_->operations[op];
                const Pass* pass = each.isOpaque ? table_.passAt(each.span.end) : nullptr;
                if (pass != nullptr)
                    flow_->blocks[block].lastUse = std::max(flow_->blocks[block].lastUse, pass->whole.end);
            }
        };
        for (std::size_t i = 0; i < flow_->operations.size(); ++i) {
            for (const Use& use : flow_->operations[i].inputs) keep(i, use.block);
        }
        for (std::size_t i = 0; i < flow_->blocks.size(); ++i) keep(flow_->blocks[i].maker, i);
    }

    void findWeights() {
        for (std::size_t i = 0; i < table_.blocks.size(); ++i) {
            Block& block = table_.blocks[i];
            if (block.part == Part::Setup && block.purpose == Purpose::Other &&
                flow_->blocks[i].needsGradient &&
                block.dies >= (table_.steps.empty() ? table_.end : table_.steps.back().end))
                block.purpose = Purpose::Weight;
        }
        std::vector<std::pair<Moment, std::size_t>> reads;
        for (const Operation& op : flow_->operations) {
            for (const Use& use : op.inputs) {
                // It counts for the call that makes the operator's result.
                if (!op.isInBackward && op.span.length() > 0 && use.block != kNone &&
                    table_.blocks[use.block].purpose == Purpose::Weight)
                    reads.emplace_back(op.span.start + 0.5, use.block);
            }
        }
        std::ranges::sort(reads);
        for (ModuleCall& call : table_.calls) {
            std::set<std::size_t> weights;
            for (auto read = std::ranges::lower_bound(reads, std::pair(call.span.start - 0.5, kNone));
                 read != reads.end() && read->first < call.span.end; ++read)
                weights.insert(read->second);
            call.weightCount = std::ssize(weights);
            call.weightBytes = 0;
            for (const std::size_t weight : weights)
                call.weightBytes =
                    bytesNear(static_cast<double>(call.weightBytes + table_.blocks[weight].bytes));
        }
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    Timetable& table_;
    std::unique_ptr<DataFlow> flow_ = std::make_unique<DataFlow>();
    HashMap<std::uint64_t, std::size_t> blockAt_, operations_;
    std::size_t events_ = 0, nextBlock_ = 0;
};

} // namespace

std::unique_ptr<DataFlow> dataFlowOf(const Recording& recording, const SpaceMemory& memory,
                                     Timetable& table) {
    return FlowReader(recording, memory, table).run();
}

} // namespace vramscope::plan
