#include "capture/agent/python/heap_walk.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "capture/agent/python/frames.h"
#include "capture/agent/python/layout.h"

namespace vramscope::agent {
namespace {

using python::Object;
using python_layout::CollectedObject;
using python_layout::Generation;

constexpr std::uintptr_t kFlags = 3; // In the low bits of a link.

std::atomic<bool> mustStop = false;

Object gcFunction(const char* name) {
    return Object::imported("gc").attribute(name);
}

std::optional<std::int64_t> countFullCollections() {
    return gcFunction("get_stats").call().at(2).item("collections").integer();
}

} // namespace

/// Copies of this process's pages, each as it was when first asked for.
class HeapWalk::Memory {
public:
    template <class T>
    std::optional<T> at(std::uintptr_t address) {
        T value{};
        const std::size_t offset = address % kPage;
        if (offset + sizeof value > kPage)
            return read(&value, sizeof value, address) ? std::optional(value) : std::nullopt;
        Page& page = pages_[address / kPage % pages_.size()];
        if (page.start != address - offset)
            page.start = read(page.bytes.data(), kPage, address - offset) ? address - offset : 1;
        if (page.start != address - offset) return std::nullopt;
        std::memcpy(&value, page.bytes.data() + offset, sizeof value);
        return value;
    }

    /// Nothing unless both of its neighbours lead to it. Nor for garbage that another thread is clearing.
    std::optional<CollectedObject> linkedAt(std::uintptr_t node) {
        const auto object = at<CollectedObject>(node);
        const bool isLinked = object && (object->previous & python_layout::kIsBeingCollected) == 0 &&
                              at<std::uintptr_t>(object->previous & ~kFlags) == node &&
                              (at<std::uintptr_t>(object->next + sizeof node).value_or(0) & ~kFlags) == node;
        return isLinked ? object : std::nullopt;
    }

private:
    static constexpr std::size_t kPage = 1024;

    struct Page {
        std::uintptr_t start = 1;
        std::array<char, kPage> bytes;
    };

    static bool read(void* target, std::size_t size, std::uintptr_t address) {
        const iovec local{target, size}, remote{reinterpret_cast<void*>(address), size};
        return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
    }

    std::vector<Page> pages_ = std::vector<Page>(512);
};

// A new object is the last of the youngest generation, so it leads to that one's head. The heads are checked
// by their thresholds. The last is 0 for an incremental collector, which moves old objects about.
bool HeapWalk::findOldestGeneration() {
    const python::CollectorPause pause;
    const Object thresholds = gcFunction("get_threshold").call();
    const Object newest = Object::emptyList();
    const auto object =
        Memory().at<CollectedObject>(newest.address() - offsetof(CollectedObject, references));
    const auto generations = Memory().at<std::array<Generation, 3>>(object ? object->next : 0);
    for (int i = 0; i < 3; ++i) {
        if (!generations || (*generations)[i].threshold <= 0 ||
            (*generations)[i].threshold != thresholds.at(i).integer())
            return false;
    }
    head_ = object->next + 2 * sizeof(Generation);
    fullCollections_ = countFullCollections();
    std::vector<Object> waiting = classes_;
    const Object subclassesOf = Object::imported("builtins").attribute("type").attribute("__subclasses__");
    while (!waiting.empty()) {
        const Object type = std::move(waiting.back());
        waiting.pop_back();
        const Object subclasses = types_.insert(type.address()).second ? subclassesOf.call(type) : Object();
        for (std::size_t i = 0; i < subclasses.listSize(); ++i) waiting.push_back(subclasses.listItem(i));
    }
    return fullCollections_.has_value();
}

bool HeapWalk::walkOn(Memory& memory) {
    constexpr std::size_t kMostNodes = 100'000'000;
    constexpr std::size_t kBetweenMilestones = 256;
    while (milestones_.size() > 1 && !memory.linkedAt(milestones_.back())) milestones_.pop_back();
    const std::uintptr_t start = milestones_.back();
    std::uintptr_t node = start;
    auto object = memory.at<CollectedObject>(node);
    for (std::size_t count = 1; object && count < kMostNodes; ++count) {
        const std::uintptr_t previous = std::exchange(node, object->next);
        if (node == head_) return true;
        object = memory.at<CollectedObject>(node);
        if (!object || node == start || (object->previous & ~kFlags) != previous) return false;
        if (types_.contains(object->type)) finds_.push_back(node);
        if (count % kBetweenMilestones != 0) continue;
        milestones_.push_back(node);
        if (mustStop) return false;
    }
    return false;
}

void HeapWalk::stopForGood() {
    mustStop = true;
}

void HeapWalk::lookAhead() {
    if (!python_frames::isEnabled() || !findOldestGeneration()) {
        head_ = 0;
        return;
    }
    const python::WithoutGil released;
    milestones_.assign(1, head_);
    // Where the job has just freed a node, the copies disagree. New ones will not.
    for (int tries = 0; tries < 100 && !mustStop; ++tries) {
        Memory memory;
        if (walkOn(memory)) return;
    }
}

bool HeapWalk::finishWalk(std::vector<Object>& found) {
    if (head_ == 0 || countFullCollections() != fullCollections_) return false;
    Memory memory;
    if (!walkOn(memory)) return false;
    for (const std::uintptr_t node : finds_) {
        if (const auto object = memory.linkedAt(node);
            object && types_.contains(object->type) && object->references > 0)
            found.push_back(Object::atAddress(node + offsetof(CollectedObject, references)));
    }
    return true;
}

void HeapWalk::addInstancesAmong(const Object& list, std::vector<Object>& found) const {
    const std::vector<Object> items = list.itemsByType([this](const Object& type) {
        return std::any_of(classes_.begin(), classes_.end(),
                           [&type](const Object& each) { return type.isSubclassOf(each); });
    });
    found.insert(found.end(), items.begin(), items.end());
}

std::vector<Object> HeapWalk::instances() {
    std::vector<Object> found;
    if (!finishWalk(found)) {
        addInstancesAmong(gcFunction("get_objects").call(), found);
        return found;
    }
    for (const int generation : {1, 0})
        addInstancesAmong(gcFunction("get_objects").callWith("(i)", generation), found);
    std::unordered_set<std::uintptr_t> seen;
    std::erase_if(found, [&seen](const Object& object) { return !seen.insert(object.address()).second; });
    return found;
}

} // namespace vramscope::agent
