#include "core/analysis/memory/block_turnover.h"

#include "core/torch/memory_state.h"

namespace vramscope {

std::vector<MemoryEventId> blocksMadeBetween(const SpaceMemory& memory, std::size_t from, std::size_t to) {
    if (from == 0) return blocksAliveAt(memory, to); // An index answers this without the history.
    std::vector<MemoryEventId> blocks;
    for (std::size_t i = from; i < to; ++i) {
        if (memory.endIndexOf(i) >= to) blocks.emplace_back(i);
    }
    return blocks;
}

std::vector<MemoryEventId> BlocksByEnd::takeFreedBy(std::size_t moment) {
    std::vector<MemoryEventId> freed;
    for (; !queue_.empty() && queue_.top().first < moment; queue_.pop()) freed.push_back(queue_.top().second);
    return freed;
}

std::vector<MemoryEventId> BlocksByEnd::takeAll() {
    std::vector<MemoryEventId> all;
    for (; !queue_.empty(); queue_.pop()) all.push_back(queue_.top().second);
    return all;
}

} // namespace vramscope
