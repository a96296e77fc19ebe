#include "capture/agent/torch/heap_scan.h"

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/cpu_baseline.h"
#include "capture/agent/torch/found_objects.h"
#include "capture/agent/torch/module_names.h"
#include "capture/agent/torch/torch_types.h"

namespace vramscope::agent::heap_scan {
namespace {

using namespace tasks;
using python::Object;
using python_worker::Tasks;

// In nanoseconds. With the CUDA snapshot, they keep the pause at a window's start under 50 ms.
constexpr std::int64_t kBriefWalk = 8'000'000, kBriefVisits = 10'000'000;
/// Their addresses are remembered, in the job's memory.
constexpr std::size_t kMostTensors = 1'000'000;

/// What is remembered from turn to turn.
struct Index {
    HeapWalk::Finds whole{FoundObjects::KindCount};  // From the latest walk that reached the end of the heap.
    HeapWalk::Finds newest{FoundObjects::KindCount}; // From a later one that did not.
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
    const Object core = Object::imported("torch._C");
    return HeapWalk({{{nn.attribute("Module")}, true},
                     {{Object::imported("torch.optim").attribute("Optimizer")}, true},
                     {{nn.attribute("Parameter")}, false},
                     {{Object::imported("torch").attribute("Tensor")}, false},
                     {{core.global("TensorBase")}, true},
                     {{core.global("StorageBase")}, true},
                     {{core.global("_FunctionBase")}, true},
                     {TorchTypes::graphTypes(), false}});
}

void remember(HeapWalk::Finds finds, bool isWhole) {
    std::vector<std::uintptr_t>& tensors = finds[FoundObjects::Tensor];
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

FoundObjects foundBy(const HeapWalk& walk, Turn& turn, bool hasJustWalked) {
    FoundObjects found{walk,
                       turn,
                       index().newest,
                       index().unlistedTensors,
                       index().hasWhole,
                       hasJustWalked && turn.isBrief() && !isCutShort};
    for (std::size_t kind = 0; kind < FoundObjects::KindCount; ++kind) {
        const std::vector<std::uintptr_t>& older = index().whole[kind];
        found.finds[kind].insert(found.finds[kind].end(), older.begin(), older.end());
    }
    return found;
}

/// False if it was interrupted.
bool walkHeap(HeapWalk& walk, Turn& turn, void (*sendVersions)()) {
    const HeapWalk::Errand naming{
        [] { return module_names::hasQuestions() || python_worker::isRequested(kVersions); },
        [&] {
            if (python_worker::take(kVersions)) sendVersions();
            if (module_names::hasQuestions()) module_names::send(foundBy(walk, turn, false), false);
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

    const FoundObjects found = foundBy(walk, pace, walks);
    if (walks && !found.finds[FoundObjects::Optimizer].empty())
        emit(protocol::Signal{protocol::Signal::HasOptimizer});
    turn.allow(kBriefVisits);
    if ((wanted & kCpuBaseline) != 0) cpu_baseline::send(found);
    const Tasks naming = wanted & (kNameModules | kNameNewcomers);
    return naming == 0 || module_names::send(found, (wanted & kNameModules) != 0) ? 0 : naming;
}

bool wasCutShort() {
    return isCutShort;
}

} // namespace vramscope::agent::heap_scan
