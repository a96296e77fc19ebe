#include "capture/agent/python/heap_walk.h"

#include <algorithm>
#include <cstring>

#include "capture/agent/python/frames.h"
#include "capture/agent/python/layout.h"
#include "capture/agent/runtime/safe_read.h"

namespace vramscope::agent {
namespace {

using python::Object;
using python_layout::CollectedObject;
using python_layout::Generation;

constexpr std::uintptr_t kFlags = 3; // In the low bits of a link.
constexpr std::uintptr_t kLinkBytes = offsetof(CollectedObject, references);

Object gcFunction(const char* name) {
    return Object::imported("gc").attribute(name);
}

/// Nothing unless both of its neighbours lead to it. Nor for garbage that another thread is clearing.
std::optional<CollectedObject> linkedAt(std::uintptr_t node) {
    const auto object = readSafely<CollectedObject>(node);
    const auto linkAt = [](std::uintptr_t address) {
        return readSafely<std::uintptr_t>(address).value_or(0) & ~kFlags;
    };
    const bool isLinked = object && (object->previous & python_layout::kIsBeingCollected) == 0 &&
                          linkAt(object->previous & ~kFlags) == node &&
                          linkAt((object->next & ~kFlags) + sizeof node) == node;
    return isLinked ? object : std::nullopt;
}

void sortAndDropRepeats(std::vector<std::uintptr_t>& addresses) {
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

} // namespace

/// Copies of this process's pages, each as it was when first asked for.
class HeapWalk::Memory {
public:
    std::optional<CollectedObject> at(std::uintptr_t address) {
        CollectedObject value{};
        const std::size_t offset = address % kPage;
        if (offset + sizeof value > kPage) return readSafely<CollectedObject>(address);
        Page& page = pages_[address / kPage % pages_.size()];
        if (page.start != address - offset)
            page.start = readSafely(page.bytes.data(), kPage, address - offset) ? address - offset : 1;
        if (page.start != address - offset) return std::nullopt;
        std::memcpy(&value, page.bytes.data() + offset, sizeof value);
        return value;
    }

private:
    static constexpr std::size_t kPage = 1024;

    struct Page {
        std::uintptr_t start = 1;
        std::array<char, kPage> bytes;
    };

    std::vector<Page> pages_ = std::vector<Page>(512);
};

/// Of the walk along one list.
struct HeapWalk::Progress {
    std::size_t generation;
    Finds& finds;
    std::vector<std::uintptr_t> milestones; // Nodes from which a broken walk can go on.
};

HeapWalk::HeapWalk(const std::vector<Class>& classes) : classCount_(classes.size()) {
    const Object subclassesOf = Object::imported("builtins").attribute("type").attribute("__subclasses__");
    for (std::size_t index = 0; index < classes.size(); ++index) {
        for (std::vector waiting{classes[index].type}; !waiting.empty();) {
            const Object type = std::move(waiting.back());
            waiting.pop_back();
            if (!type || !classOfType_.emplace(type.address(), index).second ||
                !classes[index].withSubclasses)
                continue;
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
    std::array<std::uintptr_t, 3> heads{};
    for (int i = 0; i < 3; ++i) {
        heads[i] = first + i * sizeof(Generation);
        if (!generations || (*generations)[i].threshold != thresholds.at(i).integer() || !linkedAt(heads[i]))
            return;
    }
    isIncremental_ = (*generations)[2].threshold == 0;
    heads_ = heads;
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
    constexpr std::size_t kBetweenMilestones = 256;
    std::vector<std::uintptr_t>& milestones = progress.milestones;
    while (milestones.size() > 1 && !linkedAt(milestones.back())) milestones.pop_back();
    Memory memory;
    const std::uintptr_t start = milestones.back();
    std::uintptr_t node = start;
    auto object = memory.at(node);
    for (std::size_t count = 1; object && count < mostNodes; ++count) {
        const std::uintptr_t previous = std::exchange(node, object->next & ~kFlags);
        if (const auto* head = std::ranges::find(heads_, node); head != heads_.end()) {
            // An older head means that the rest of this list has moved there. A younger one, that the
            // milestone was freed and a new object has its address.
            const bool isAtEnd =
                head >=
                &heads_[isIncremental_ ? std::min<std::size_t>(progress.generation, 1) : progress.generation];
            if (!isAtEnd && milestones.size() > 1) milestones.pop_back();
            return isAtEnd;
        }
        object = memory.at(node);
        if (!object || node == start || (object->previous & ~kFlags) != previous) return false;
        note(node + kLinkBytes, object->type, progress.finds);
        if (count % kBetweenMilestones != 0) continue;
        milestones.push_back(node);
        if (mustStop()) return false;
    }
    return false;
}

bool HeapWalk::walkList(std::size_t generation, Turn& turn, const Errand& errand, Finds& finds) const {
    constexpr int kRounds = 20, kTriesAside = 20;
    constexpr std::size_t kMostAside = 200'000'000, kMostWithGil = 3000;
    Progress progress{generation, finds, {heads_[generation]}};
    const auto mustStop = [&] { return turn.isInterrupted() || errand.isDue(); };
    // The end of a list changes all the time, so that part is for the GIL, as is all of a short list.
    for (int round = 0; round < kRounds && !turn.isInterrupted(); round += errand.isDue() ? 0 : 1) {
        if (errand.isDue()) errand.run();
        if (walkOn(progress, kMostWithGil, mustStop)) return true;
        const python::WithoutGil released;
        // Where the job has just freed a node, the copies disagree. New ones will not.
        for (int tries = 0; tries < kTriesAside && !mustStop() && !walkOn(progress, kMostAside, mustStop);)
            ++tries;
    }
    return false;
}

std::optional<HeapWalk::Finds> HeapWalk::walkAside(Turn& turn, const Errand& errand) {
    constexpr int kMostPasses = 4;
    Finds finds(classCount_);
    for (int pass = 0; pass < kMostPasses; ++pass) {
        const auto reorderings = countReorderings();
        bool isWhole = true;
        for (std::size_t generation = 0; generation < heads_.size(); ++generation)
            isWhole &= walkList(generation, turn, errand, finds);
        isWhole &= countReorderings() == reorderings;
        if (turn.isInterrupted()) return std::nullopt;
        const python::WithoutGil released;
        std::ranges::for_each(finds, sortAndDropRepeats);
        if (isWhole) break;
    }
    return finds;
}

bool HeapWalk::walkBriefly(Turn& turn, Finds& finds) const {
    constexpr std::size_t kNodesPerPiece = 64;
    finds.assign(classCount_, {});
    std::size_t count = 0;
    for (const std::uintptr_t head : heads_) {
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

Object HeapWalk::revive(std::uintptr_t address, std::size_t classIndex) const {
    const auto object = knowsLayout() ? linkedAt(address - kLinkBytes) : std::nullopt;
    const auto found =
        object && object->references != 0 ? classOfType_.find(object->type) : classOfType_.end();
    return found != classOfType_.end() && found->second == classIndex ? Object::atAddress(address) : Object();
}

} // namespace vramscope::agent
