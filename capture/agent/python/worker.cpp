#include "capture/agent/python/worker.h"

#include <semaphore.h>
#include <unistd.h>

#include "capture/agent/python/api.h"
#include "capture/agent/python/check.h"
#include "capture/agent/runtime/agent_thread.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/cuda_baseline.h"
#include "capture/agent/torch/heap_scan.h"

namespace vramscope::agent::python_worker {
namespace {

using python::Object;

sem_t wakeUp;
std::atomic<bool> running = false;
std::atomic<unsigned> requested = 0;
std::atomic<bool> busy = false;
std::atomic<bool> interpreterIsExiting = false;

void sendRank() {
    const Object distributed = Object::imported("torch.distributed");
    if (!distributed.attribute("is_initialized").call().isTrue()) return;
    const auto rank = distributed.attribute("get_rank").call().integer();
    const auto worldSize = distributed.attribute("get_world_size").call().integer();
    if (rank && worldSize) emit(protocol::Rank{*rank, *worldSize});
}

void describe(unsigned tasks, HeapWalk& walk) {
    const python::CollectorPause pause;
    if ((tasks & kVersions) != 0) {
        const std::string version = Object::imported("torch.version").attribute("__version__").text();
        if (!version.empty()) emit(protocol::Fact{protocol::Fact::TorchVersion}, version);
        sendRank();
    }
    if ((tasks & kCudaBaseline) != 0) cuda_baseline::sendBlocks();
    if ((tasks & (kCudaBaseline | kRetryCounts)) != 0) cuda_baseline::sendRetryCounts();
    heap_scan::scan(walk, (tasks & kModuleNames) != 0, (tasks & kCpuBaseline) != 0);
}

void perform(unsigned tasks) {
    bool isAttached = false;
    withLog([&isAttached](ThreadLog&) { isAttached = true; });
    if (!isAttached) return;
    withoutThrowing([tasks] {
        Object::import("gc"); // Importing can give up the GIL, which must not happen during a pause.
        if ((tasks & kCheckFrames) != 0) reportOnFrames(python_check::enableFrames());
        HeapWalk walk = heap_scan::newWalk();
        if ((tasks & (kModuleNames | kCpuBaseline)) != 0 && (tasks & kHurry) == 0) walk.lookAhead();
        withLog([&](ThreadLog&) { describe(tasks, walk); }); // So that it all goes to one viewer.
    });
}

/// Runs from Python's atexit. A thread that asks for the GIL after this would be killed or crash.
void onInterpreterExit(std::uintptr_t) {
    emit(protocol::Signal{protocol::Signal::InterpreterExits});
    interpreterIsExiting = true;
    HeapWalk::stopForGood();
    {
        const python::WithoutGil released;
        for (int tries = 0; busy && tries < 2000; ++tries) usleep(1000);
    }
    perform(requested.exchange(0) | kVersions | kHurry);
    python_frames::disable();
}

void work() {
    static bool watchesExit = false;
    const python::Gil gil;
    if (!watchesExit) {
        Object::import("atexit").attribute("register").call(Object::callback(onInterpreterExit, 0));
        watchesExit = true;
    }
    perform(requested.exchange(0));
}

void run() {
    for (;;) {
        sem_wait(&wakeUp);
        busy = true;
        if (requested != 0 && !interpreterIsExiting && python::isAvailable()) work();
        busy = false;
        usleep(10'000); // Gathers a burst of requests into one turn with the GIL.
    }
}

} // namespace

void reportOnFrames(const std::string& problem) {
    if (!problem.empty())
        emit(protocol::Notice{protocol::Notice::Stacks}, "No stacks or modules: " + problem + ".");
}

bool start() {
    if (running) return true;
    if (!python::isAvailable() || sem_init(&wakeUp, 0, 0) != 0) return false;
    running = startThread("vramscope-py", run);
    return running;
}

void request(unsigned tasks) {
    if (running && requested.fetch_or(tasks) == 0) sem_post(&wakeUp);
}

void finish(std::chrono::milliseconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (running && !interpreterIsExiting && (requested != 0 || busy)) {
        if (std::chrono::steady_clock::now() > deadline) return;
        usleep(500);
    }
}

void abandon() {
    running = false;
    requested = 0;
    busy = false;
}

} // namespace vramscope::agent::python_worker
