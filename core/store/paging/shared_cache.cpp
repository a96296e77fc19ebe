#include "core/store/paging/shared_cache.h"

#include <mutex>

#include "core/base/budget.h"
#include "core/base/cancellable_work.h"

namespace vramscope {

struct SharedCache::Cache {
    std::size_t limit;
    std::mutex mutex;
    std::list<Entry> entries; // The latest used first.
    std::size_t bytes = 0;
};

SharedCache::SharedCache(Kind kind) {
    // Never destroyed, since a recording may outlive them.
    static auto* const pages = new Cache{budget::pageCache()};
    static auto* const sketches = new Cache{budget::sketchCache()};
    cache_ = kind == Kind::Pages ? pages : sketches;
}

SharedCache::~SharedCache() {
    std::list<Entry> dropped; // Destroyed after the lock is released.
    const std::lock_guard lock(cache_->mutex);
    for (const auto& [key, entry] : entries_) {
        cache_->bytes -= entry->bytes;
        dropped.splice(dropped.end(), cache_->entries, entry);
    }
}

std::shared_ptr<const void> SharedCache::find(std::size_t key) {
    const std::lock_guard lock(cache_->mutex);
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
        CancellableWork::check();
        return nullptr;
    }
    cache_->entries.splice(cache_->entries.begin(), cache_->entries, found->second);
    return found->second->thing;
}

void SharedCache::put(std::size_t key, std::shared_ptr<const void> thing, std::size_t bytes) {
    std::list<Entry> dropped;
    const std::lock_guard lock(cache_->mutex);
    std::list<Entry>& all = cache_->entries;
    if (entries_.contains(key)) return;
    entries_[key] = all.insert(all.begin(), {this, key, bytes, std::move(thing)});
    for (cache_->bytes += bytes; cache_->bytes > cache_->limit && all.size() > 1;) {
        cache_->bytes -= all.back().bytes;
        all.back().owner->entries_.erase(all.back().key);
        dropped.splice(dropped.end(), all, std::prev(all.end()));
    }
}

} // namespace vramscope
