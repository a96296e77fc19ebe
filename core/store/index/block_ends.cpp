#include "core/store/index/block_ends.h"

namespace vramscope {

[[gnu::flatten]] void BlockEnds::update(const MemoryEvents& events, const MemoryEvent& newest) {
    const MemoryEventId id(ends_.size());
    ends_.append(End(newest.makesBlock() ? MemoryEventId() : id));
    if (newest.endsBlock() && newest.origin) {
        const std::size_t origin = newest.origin.index();
        if (origin / kSectionRows == id.index() / kSectionRows) {
            if (!ends_[origin].get()) ends_.inPlace(origin).set(id);
        } else if (const Survivor* survivor = findSurvivor(origin);
                   survivor != nullptr && !survivor->end.get()) {
            survivor->end.set(id);
        }
    }
    if (ends_.size() % kSectionRows == 0) closeSection(events);
}

[[gnu::noinline]] void BlockEnds::closeSection(const MemoryEvents& events) {
    for (std::size_t i = ends_.size() - kSectionRows; i < ends_.size(); ++i) {
        if (!ends_[i].get()) survivors_.append({MemoryEventId(i)});
    }
    if (!events.isPaged()) return;
    if (!ends_.isPaged()) return ends_.startPaging();
    ends_.release([](std::size_t) { return true; },
                  [events](std::size_t section, std::span<End> ends) {
                      const std::size_t first = section * kSectionRows;
                      for (std::size_t i = 0; i < kSectionRows; ++i) {
                          const MemoryEvent& event = events.inPlace(first + i);
                          if (!event.makesBlock()) ends[i].set(MemoryEventId(first + i));
                          const std::size_t origin = event.origin.index() - first;
                          if (event.endsBlock() && event.origin && origin < i && !ends[origin].get())
                              ends[origin].set(MemoryEventId(first + i));
                      }
                  });
}

const BlockEnds::Survivor* BlockEnds::findSurvivor(std::size_t origin) const {
    const std::size_t at = firstIndexWhereNot(
        0, survivors_.size(), [&](std::size_t i) { return survivors_[i].origin.index() < origin; });
    return at < survivors_.size() && survivors_[at].origin.index() == origin ? &survivors_[at] : nullptr;
}

MemoryEventId BlockEnds::ofSurvivor(std::size_t origin) const {
    const Survivor* survivor = findSurvivor(origin);
    return survivor != nullptr ? survivor->end.get() : MemoryEventId();
}

std::vector<MemoryEventId> BlockEnds::aliveAt(std::size_t moment) const {
    // A block that is still alive has no end, whose index() is above all others, so it passes each test.
    const std::size_t sectionStart = moment / kSectionRows * kSectionRows;
    std::vector<MemoryEventId> blocks;
    for (const Survivor& survivor : survivors_) {
        if (survivor.origin.index() >= sectionStart) break;
        if (survivor.end.get().index() >= moment) blocks.push_back(survivor.origin);
    }
    for (std::size_t i = sectionStart; i < moment; ++i) {
        if (ends_[i].get().index() >= moment) blocks.emplace_back(i);
    }
    return blocks;
}

} // namespace vramscope
