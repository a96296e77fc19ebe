#pragma once

#include <algorithm>

#include "core/base/pages.h"
#include "core/base/sorting.h"

namespace vramscope::trace {

/// Values by a trace's ids, which mostly rise with time, and are asked for in much the same order. So a
/// sorted list serves them from the cache, where a hash table would miss it each time.
template <class Value>
class IdIndex {
public:
    void add(std::int64_t id, std::uint32_t process, const Value& value) {
        entries_.append({id, process, value});
    }

    /// Call it before find(). The first value for an id counts. An id that two processes use could mean
    /// either, and so means none. Returns how many there are of those.
    std::int64_t finish() {
        sortNearlySorted(entries_, [](const Entry& a, const Entry& b) { return a.id < b.id; });
        std::int64_t shared = 0;
        for (Entry *first = entries_.begin(), *entry = first; entry != entries_.end(); ++entry) {
            if (entry->id != first->id) first = entry;
            if (first->process == kShared || entry->process == first->process) continue;
            first->process = kShared;
            ++shared;
        }
        return shared;
    }

    /// Null if there is none.
    const Value* find(std::int64_t id) {
        constexpr std::size_t kNear = 16;
        const Entry *first = entries_.begin(), *last = entries_.end();
        if (latest_ >= kNear && latest_ + kNear < entries_.size() && entries_[latest_ - kNear].id < id &&
            entries_[latest_ + kNear].id >= id) {
            last = first + latest_ + kNear + 1;
            first += latest_ - kNear;
        }
        const Entry* found = std::ranges::lower_bound(first, last, id, {}, &Entry::id);
        if (found == last || found->id != id) return nullptr;
        latest_ = found - entries_.begin();
        return found->process != kShared ? &found->value : nullptr;
    }

private:
    static constexpr std::uint32_t kShared = UINT32_MAX;
    struct Entry {
        std::int64_t id;
        std::uint32_t process;
        Value value;
    };

    BigArray<Entry> entries_;
    std::size_t latest_ = 0;
};

} // namespace vramscope::trace
