#pragma once

#include <list>
#include <memory>
#include <unordered_map>

namespace vramscope {

/// One table's place in a cache of things that can be made again. What was used longest ago goes first,
/// whichever table it belongs to. For any thread.
class SharedCache {
public:
    /// Two caches, so that a scan through the rows does not push out what drawing needs.
    enum class Kind { Pages, Sketches };

    explicit SharedCache(Kind kind);
    SharedCache(const SharedCache&) = delete;
    SharedCache& operator=(const SharedCache&) = delete;
    ~SharedCache();

    /// Null on a miss. A miss also throws Cancelled if this thread's work has been cancelled.
    std::shared_ptr<const void> find(std::size_t key);
    void put(std::size_t key, std::shared_ptr<const void> thing, std::size_t bytes);

private:
    struct Cache;
    struct Entry {
        SharedCache* owner;
        std::size_t key, bytes;
        std::shared_ptr<const void> thing;
    };

    Cache* cache_;
    std::unordered_map<std::size_t, std::list<Entry>::iterator> entries_;
};

} // namespace vramscope
