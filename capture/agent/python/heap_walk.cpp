#include "capture/agent/python/heap_walk.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/page_copies.h"
#include "capture/protocol/python_layout.h"

namespace vramscope::agent {
namespace {

using python::Object;
using python_layout::CollectedObject;
using python_layout::Generation;

constexpr std::uintptr_t kFlags = 3; // In the low bits of a link.
constexpr std::size_t kBetweenMilestones = 256;
constexpr std::uintptr_t kLinkBytes = offsetof(CollectedObject, references);

Object gcFunction(const char* name) {
    return Object::imported("gc").attribute(name);
}

/// The object at `node`, if both of its neighbours link to it and it is not garbage that another thread is
/// clearing.
template <class Memory>
std::optional<CollectedObject> linkedAt(std::uintptr_t node, Memory& memory) {
    const auto object = memory.template at<CollectedObject>(node);
    const auto linkAt = [&memory](std::uintptr_t address) {
        return memory.template at<std::uintptr_t>(address).value_or(0) & ~kFlags;
    };
    const bool isLinked = object && (object->previous & python_layout::kIsBeingCollected) == 0 &&
                          linkAt(object->previous & ~kFlags) == node &&
                          linkAt((object->next & ~kFlags) + sizeof node) == node;
    return isLinked ? object : std::nullopt;
}

struct PresentMemory {
    template <class T>
    std::optional<T> at(std::uintptr_t address) const {
        return readSafely<T>(address);
    }
};

std::optional<CollectedObject> linkedAt(std::uintptr_t node) {
    const PresentMemory memory;
    return linkedAt(node, memory);
}

void sortAndDropRepeats(std::vector<std::uintptr_t>& addresses) {
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

} // namespace

/// How far the walk along one list has got.
struct HeapWalk::Progress {
    std::size_t generation;
    Finds& finds;
    /// A node from which a broken walk can go on. A new object at its address would have another neighbour.
    struct Milestone {
        std::uintptr_t node, previous;
    };
    std::vector<Milestone> milestones;
    std::uintptr_t last = 0; // A node that ends the list for us, if any.
};

HeapWalk::HeapWalk(const std::vector<Class>& classes) : classCount_(classes.size()) {
    const Object subclassesOf = Object::imported("builtins").attribute("type").attribute("__subclasses__");
    std::unordered_set<std::uintptr_t> expanded;
    for (std::size_t index = 0; index < classes.size(); ++index) {
        for (std::vector waiting = classes[index].types; !waiting.empty();) {
            const Object type = std::move(waiting.back());
            waiting.pop_back();
            if (!type) continue;
            classOfType_.emplace(type.address(), index);
            if (!classes[index].withSubclasses || !expanded.insert(type.address()).second) continue;
            const Object subclasses = subclassesOf.call(type);
            for (std::size_t i = 0; i < subclasses.listSize(); ++i) waiting.push_back(subclasses.listItem(i));
        }
    }
    if (python_frames::isEnabled()) findLists();
}

// A new object is the last of the youngest list, so it leads to that one's head. The other heads follow it,
// and are checked by their thresholds.
void HeapWalk::findLists() {
    const Object thresholds = gcFunction("get_threshold").call();
    const Object newest = Object::emptyList();
    const auto object = linkedAt(newest.address() - kLinkBytes);
    const std::uintptr_t first = object ? object->next & ~kFlags : 0;
    const auto generations = readSafely<std::array<Generation, 3>>(first);
    std::vector<std::uintptr_t> heads(3);
    for (int i = 0; i < 3; ++i) {
        heads[i] = first + i * sizeof(Generation);
        if (!generations || (*generations)[i].threshold != thresholds.at(i).integer() || !linkedAt(heads[i]))
            return;
    }
    isIncremental_ = (*generations)[2].threshold == 0;
    // The frozen list comes next, in most versions after a pointer to the youngest. Servers freeze their
    // models.
    std::uintptr_t frozen = first + sizeof *generations;
    // Debian's Python 3.13 aligns the heads to only 4 bytes, so there is a gap before the pointer.
    const std::uintptr_t pointer = (frozen + sizeof first - 1) / sizeof first * sizeof first;
    if (readSafely<std::uintptr_t>(pointer) == first) frozen = pointer + sizeof first;
    if (const auto list = readSafely<Generation>(frozen); list && list->threshold == 0 && linkedAt(frozen))
        heads.push_back(frozen);
    heads_ = std::move(heads);
}

void HeapWalk::note(std::uintptr_t object, std::uintptr_t type, Finds& finds) const {
    if (const auto found = classOfType_.find(type); found != classOfType_.end())
        finds[found->second].push_back(object);
}

// An incremental collector moves objects both ways between its two old lists.
std::int64_t HeapWalk::countReorderings() const {
    const Object statistics = gcFunction("get_stats").call();
    const auto count = [&](int generation) {
        return statistics.at(generation).item("collections").integer();
    };
    return count(2).value_or(0) + (isIncremental_ ? count(1).value_or(0) : 0);
}

bool HeapWalk::walkOn(Progress& progress, std::size_t mostNodes,
                      const std::function<bool()>& mustStop) const {
    auto& milestones = progress.milestones;
    const auto stands = [](const Progress::Milestone& milestone) {
        const auto object = linkedAt(milestone.node);
        return object && (object->previous & ~kFlags) == milestone.previous;
    };
    while (milestones.size() > 1 && !stands(milestones.back())) milestones.pop_back();
    PageCopies memory;
    const std::uintptr_t start = milestones.back().node;
    std::uintptr_t node = start;
    auto object = memory.at<CollectedObject>(node);
    for (std::size_t count = 1; object && count < mostNodes; ++count) {
        const std::uintptr_t previous = std::exchange(node, object->next & ~kFlags);
        if (node == progress.last) return true;
        if (const auto head = std::ranges::find(heads_, node); head != heads_.end()) {
            // An older head means that the rest of this list has moved there. A younger one, that the
            // milestone was freed and a new object has its address.
            const std::size_t youngest = isIncremental_ && progress.generation == 2 ? 1 : progress.generation;
            const bool isAtEnd = std::cmp_greater_equal(head - heads_.begin(), youngest);
            if (!isAtEnd && milestones.size() > 1) milestones.pop_back();
            return isAtEnd;
        }
        object = memory.at<CollectedObject>(node);
        if (!object || node == start || (object->previous & ~kFlags) != previous) return false;
        note(node + kLinkBytes, object->type, progress.finds);
        if (count % kBetweenMilestones != 0) continue;
        milestones.push_back({node, previous});
        if (mustStop()) return false;
    }
    return false;
}

bool HeapWalk::walkList(std::size_t generation, Turn& turn, const Errand& errand, Finds& finds) const {
    constexpr int kMostSetbacks = 4, kTriesAside = 10;
    constexpr std::size_t kMostAside = 50'000, kMostWithGil = 1500;
    // The youngest list can grow as fast as we read it, but what comes after a new object is newer than the
    // walk.
    const Object marker = generation == 0 ? Object::emptyList() : Object();
    Progress progress{
        generation, finds, {{heads_[generation], 0}}, marker ? marker.address() - kLinkBytes : 0};
    const auto mustStop = [&] { return turn.isInterrupted() || errand.isDue(); };
    const std::int64_t reorderings = countReorderings();
    // A job that keeps replacing its oldest objects can free the list ahead of us faster than we read it.
    int setbacks = 0;
    const std::int64_t blocks =
        Object::imported("sys").attribute("getallocatedblocks").call().integer().value_or(0);
    for (std::size_t furthest = 0;
         setbacks < kMostSetbacks && !turn.isInterrupted() && countReorderings() == reorderings;) {
        if (errand.isDue()) errand.run();
        // A short list changes too fast to be read without the GIL, and so may a part of a long one.
        if (walkOn(progress, kMostWithGil, mustStop)) return true;
        const python::WithoutGil released;
        // Where the job has just freed a node, the copies disagree. New ones will not.
        const std::size_t goal = progress.milestones.size() + kMostAside / kBetweenMilestones;
        for (int tries = 0; tries < kTriesAside && progress.milestones.size() < goal && !mustStop();
             ++tries) {
            if (walkOn(progress, kMostAside + kBetweenMilestones, mustStop)) return true;
        }
        if (progress.milestones.size() < furthest + kMostAside / kBetweenMilestones / 8 && !mustStop())
            ++setbacks;
        if (blocks > 0 && std::cmp_greater(furthest * kBetweenMilestones, 2 * blocks))
            return false; // The list grows as fast as we read it.
        furthest = std::max(furthest, progress.milestones.size());
    }
    return false;
}

bool HeapWalk::walkAside(Turn& turn, const Errand& errand, Finds& finds) const {
    constexpr int kMostPasses = 4;
    const auto withGil = [&](std::span<const std::uintptr_t> heads) {
        constexpr std::int64_t kLongestPause = 35'000'000;
        turn.yield();
        Turn unbroken(true, [] { return false; });
        unbroken.allow(kLongestPause);
        return walkBackwards(heads, unbroken, finds);
    };
    finds.assign(classCount_, {});
    bool isWhole = false;
    for (int pass = 0; pass < kMostPasses && !isWhole; ++pass) {
        const std::int64_t reorderings = countReorderings();
        const auto isSpoilt = [&] { return turn.isInterrupted() || countReorderings() != reorderings; };
        isWhole = true;
        for (std::size_t generation = 0; generation < heads_.size() && !isSpoilt(); ++generation) {
            const std::span head(&heads_[generation], 1);
            // The youngest list is mostly short, and changes fastest.
            isWhole &= generation == 0
                           ? withGil(head) || walkList(generation, turn, errand, finds)
                           : walkList(generation, turn, errand, finds) || (!isSpoilt() && withGil(head));
        }
        if (turn.isInterrupted()) return false;
        if (!isSpoilt()) break;
        isWhole = withGil(heads_); // The full collection has stopped the job for longer.
    }
    const python::WithoutGil released;
    std::ranges::for_each(finds, sortAndDropRepeats);
    return isWhole;
}

bool HeapWalk::walkBriefly(Turn& turn, Finds& finds) const {
    finds.assign(classCount_, {});
    return walkBackwards(heads_, turn, finds);
}

bool HeapWalk::walkBackwards(std::span<const std::uintptr_t> heads, Turn& turn, Finds& finds) const {
    constexpr std::size_t kNodesPerPiece = 64;
    std::size_t count = 0;
    for (const std::uintptr_t head : heads) {
        const auto before = [](std::uintptr_t node) {
            return reinterpret_cast<const CollectedObject*>(node)->previous & ~kFlags;
        };
        for (std::uintptr_t node = before(head); node != head; node = before(node)) {
            note(node + kLinkBytes, reinterpret_cast<const CollectedObject*>(node)->type, finds);
            if (++count % kNodesPerPiece == 0 && !turn.goOn()) return false;
        }
    }
    return true;
}

HeapWalk::Finds HeapWalk::listAll() const {
    Finds finds(classCount_);
    const Object objects = gcFunction("get_objects").call();
    for (std::size_t i = 0, count = objects.listSize(); i < count; ++i) {
        const Object object = objects.listItem(i);
        note(object.address(), object.type().address(), finds);
    }
    return finds;
}

Object HeapWalk::revive(std::uintptr_t address, std::size_t classIndex, PageCopies* pages) const {
    const std::uintptr_t node = address - kLinkBytes;
    const auto object = !knowsLayout()     ? std::nullopt
                        : pages != nullptr ? linkedAt(node, *pages)
                                           : linkedAt(node);
    const auto found =
        object && object->references != 0 ? classOfType_.find(object->type) : classOfType_.end();
    return found != classOfType_.end() && found->second == classIndex ? Object::atAddress(address) : Object();
}

} // namespace vramscope::agent
