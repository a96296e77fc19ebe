#include "capture/agent/torch/heap_scan.h"

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/census.h"
#include "capture/agent/torch/cpu_baseline.h"
#include "capture/agent/torch/module_names.h"

namespace vramscope::agent::heap_scan {
namespace {

using namespace tasks;
using python::Object;
using python_worker::Tasks;

// In nanoseconds. With the CUDA snapshot, they keep the pause at a window's start under 50 ms.
constexpr std::int64_t kBriefWalk = 8'000'000, kBriefVisits = 10'000'000;
/// Asking a tensor for its storage leaves a Python object behind, and a million of those would set off the
/// job's collector.
constexpr std::size_t kMostTensors = 30'000;

/// What is remembered from turn to turn.
struct Index {
    HeapWalk::Finds whole{Census::KindCount};  // From the latest walk that reached the end of the heap.
    HeapWalk::Finds newest{Census::KindCount}; // From a later one that did not.
    std::size_t unlistedTensors = 0;
    bool hasWhole = false;
};

Index& index() {
    static Index& remembered = *new Index;
    return remembered;
}

std::atomic<bool> isCutShort = false;

HeapWalk newWalk() {
    const Object nn = Object::imported("torch.nn");
    return HeapWalk({{nn.attribute("Module"), true},
                     {Object::imported("torch.optim").attribute("Optimizer"), true},
                     {nn.attribute("Parameter"), false},
                     {Object::imported("torch").attribute("Tensor"), false}});
}

void remember(HeapWalk::Finds finds, bool isWhole) {
    std::vector<std::uintptr_t>& tensors = finds[Census::Tensor];
    const std::size_t unlisted = tensors.size() - std::min(tensors.size(), kMostTensors);
    tensors.resize(tensors.size() - unlisted);
    tensors.shrink_to_fit();
    isCutShort = !isWhole;
    if (isWhole) {
        index() = {.whole = std::move(finds), .unlistedTensors = unlisted, .hasWhole = true};
    } else {
        index().newest = std::move(finds);
        index().unlistedTensors = std::max(index().unlistedTensors, unlisted);
    }
}

Census censusOf(const HeapWalk& walk, Turn& turn, bool hasJustWalked) {
    Census census{walk,
                  turn,
                  index().newest,
                  index().unlistedTensors,
                  index().hasWhole,
                  hasJustWalked && turn.isBrief() && !isCutShort};
    for (std::size_t kind = 0; kind < Census::KindCount; ++kind) {
        const std::vector<std::uintptr_t>& older = index().whole[kind];
        census.finds[kind].insert(census.finds[kind].end(), older.begin(), older.end());
    }
    return census;
}

/// False if it was interrupted.
bool walkHeap(HeapWalk& walk, Turn& turn, void (*sendVersions)()) {
    const HeapWalk::Errand naming{
        [] { return module_names::hasQuestions() || python_worker::isRequested(kVersions); },
        [&] {
            if (python_worker::take(kVersions)) sendVersions();
            if (module_names::hasQuestions()) module_names::send(censusOf(walk, turn, false), false);
        }};
    if (!walk.knowsLayout()) {
        remember(walk.listAll(), true);
    } else if (turn.isBrief()) {
        HeapWalk::Finds finds;
        turn.allow(kBriefWalk);
        const bool isWhole = walk.walkBriefly(turn, finds);
        remember(std::move(finds), isWhole);
    } else {
        HeapWalk::Finds finds;
        const bool isWhole = walk.walkAside(turn, naming, finds);
        if (!turn.isInterrupted()) remember(std::move(finds), isWhole);
    }
    return !turn.isInterrupted();
}

} // namespace

Tasks scan(Tasks wanted, Turn& turn, void (*sendVersions)()) {
    wanted &= kWalkHeap | kCpuBaseline | kNameModules | kNameNewcomers;
    if (wanted == 0) return 0;
    HeapWalk walk = newWalk();
    // Where no address can be checked, the GIL must be kept from the walk to the last visit.
    Turn unbroken(true, [] { return false; });
    Turn& pace = walk.knowsLayout() ? turn : unbroken;
    if (!walk.knowsLayout() && (wanted & kCpuBaseline) == 0) return 0;
    const bool walks = (wanted & kWalkHeap) != 0;
    if (walks && !walkHeap(walk, pace, sendVersions)) return wanted;

    const Census census = censusOf(walk, pace, walks);
    if (walks && !census.finds[Census::Optimizer].empty())
        emit(protocol::Signal{protocol::Signal::HasOptimizer});
    turn.allow(kBriefVisits);
    if ((wanted & kCpuBaseline) != 0) cpu_baseline::send(census);
    const Tasks naming = wanted & (kNameModules | kNameNewcomers);
    return naming == 0 || module_names::send(census, (wanted & kNameModules) != 0) ? 0 : naming;
}

bool wasCutShort() {
    return isCutShort;
}

} // namespace vramscope::agent::heap_scan
