#include "core/present/views/flame.h"

#include "core/analysis/memory/site_finder.h"
#include "core/present/words/labels.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

class FlameBuilder {
public:
    FlameBuilder(const Recording& recording, const SpaceMemory& memory, bool withLibraryFrames)
        : recording_(recording), memory_(memory), withLibraryFrames_(withLibraryFrames), sites_(recording) {}

    void add(MemoryEventId block) {
        const MemoryEvent& event = memory_.events[block];
        for (std::size_t index = leafOf(event);; index = parents_[index]) {
            FlameNode& node = nodes_[index];
            node.bytes += event.size;
            ++node.blocks;
            if (!node.largest || event.size > memory_.events[node.largest].size) node.largest = block;
            if (index == 0) return;
        }
    }

    std::vector<FlameNode> finish() {
        std::vector<std::size_t> order(nodes_.size() - 1);
        for (std::size_t i = 0; i < order.size(); ++i) order[i] = i + 1;
        std::sort(order.begin(), order.end(), [this](std::size_t a, std::size_t b) {
            return std::tie(nodes_[a].depth, nodes_[b].bytes, a) <
                   std::tie(nodes_[b].depth, nodes_[a].bytes, b);
        });
        std::vector<std::int64_t> nextOffsets(nodes_.size());
        for (const std::size_t index : order) {
            nextOffsets[index] = nodes_[index].offset = nextOffsets[parents_[index]];
            nextOffsets[parents_[index]] += nodes_[index].bytes;
        }
        if (nodes_[0].blocks == 0) nodes_.clear();
        return std::move(nodes_);
    }

private:
    std::size_t childOf(std::size_t parent, StackId frame, const std::string& label) {
        const StringId file = frame ? recording_.stacks[frame].file : StringId();
        const auto [entry, isNew] = children_.try_emplace({parent, file, label}, nodes_.size());
        if (isNew) {
            nodes_.push_back({label, frame, nodes_[parent].depth + 1});
            parents_.push_back(parent);
        }
        return entry->second;
    }

    /// Stacks share their outer frames, so each node of the recording's tree is looked at once.
    std::size_t nodeOf(StackId stack) {
        std::vector<StackId> unseen;
        for (; stack && !nodeOfStack_.contains(stack.raw()); stack = recording_.stacks[stack].parent)
            unseen.push_back(stack);
        std::size_t node = stack ? nodeOfStack_.at(stack.raw()) : 0;
        for (auto id = unseen.rbegin(); id != unseen.rend(); ++id) {
            const StackNode& frame = recording_.stacks[*id];
            if (withLibraryFrames_ || !isLibraryFrame(recording_, frame))
                node = childOf(node, *id, frameLabel(recording_, frame));
            nodeOfStack_[id->raw()] = node;
        }
        return node;
    }

    std::size_t leafOf(const MemoryEvent& block) {
        const BlockStack origin = stackOfBlock(recording_, block);
        const std::size_t node = nodeOf(origin.stack);
        if (node != 0) return origin.isOfForward ? childOf(node, {}, "(backward)") : node;
        const Site& site = sites_[sites_.indexOf(block)];
        return childOf(0, site.frame, siteLabel(site));
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    bool withLibraryFrames_;
    SiteFinder sites_;
    std::vector<FlameNode> nodes_{{"all"}};
    std::vector<std::size_t> parents_{0};
    std::map<std::tuple<std::size_t, StringId, std::string>, std::size_t> children_;
    HashMap<std::uint64_t, std::size_t> nodeOfStack_;
};

} // namespace

std::vector<FlameNode> flameAt(const Recording& recording, const SpaceMemory& memory, std::size_t moment,
                               bool withLibraryFrames) {
    FlameBuilder builder(recording, memory, withLibraryFrames);
    for (const MemoryEventId block : blocksAliveAt(memory, moment)) builder.add(block);
    return builder.finish();
}

} // namespace vramscope
