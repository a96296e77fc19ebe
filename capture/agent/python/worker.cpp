#include "capture/agent/python/worker.h"

#include <semaphore.h>
#include <unistd.h>

#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/agent_thread.h"
#include "capture/agent/runtime/costs.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::python_worker {
namespace {

using namespace std::chrono_literals;
using python::Object;

Tasks (*performTasks)(Tasks, Turn&) = nullptr;
sem_t wakeUp;
std::atomic<bool> running = false;
std::atomic<Tasks> requested = 0, urgent = 0;
std::atomic<bool> busy = false, isHurrying = false;
std::atomic<bool> isCancelled = false, isStopped = false;
std::atomic<bool> watchesExit = false;

template <class Condition>
bool waitFor(std::chrono::milliseconds limit, const Condition& holds) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        usleep(250);
    }
    return true;
}

void perform(Tasks tasks) {
    const bool isBrief = (tasks & kHurry) != 0;
    const auto isCalledOff = [] { return isCancelled || (isStopped && busy); };
    const auto mustMakeWay = [] { return isCancelled || isStopped || urgent != 0; };
    Turn turn(isBrief, isBrief ? +isCalledOff : +mustMakeWay);
    withLog([&](ThreadLog&) { // Holding the channel makes all of it go to one viewer.
        Object::import("gc"); // Importing can give up the GIL, which must not happen during a pause.
        const python::CollectorPause pause;
        const auto timeWithGil = [] { return protocol::now() - python::WithoutGil::timeSoFar(); };
        constexpr std::int64_t kHandingOver = 50'000; // The job's thread sleeps, and must be woken.
        const std::int64_t before = timeWithGil();
        const Tasks rest = performTasks(tasks, turn);
        costs::pauses += timeWithGil() - before + kHandingOver;
        if (!isCancelled) requested |= rest;
    });
}

/// A thread that asks for the GIL after this never gets it.
void onInterpreterExit(std::uintptr_t = 0) {
    if (isStopped.exchange(true)) return;
    emit(protocol::Signal{protocol::Signal::InterpreterExits});
    if (python::isAvailable() && running) {
        {
            const python::WithoutGil released;
            waitFor(2s, [] { return !busy; });
        }
        if (!busy) perform(requested.exchange(0) | urgent.exchange(0) | kHurry | kLastTurn);
    }
    python_frames::disable();
}

/// Python does not call a handler that was added while the exit handlers ran, but it frees them all
/// afterwards.
void onExitHandlerFreed() {
    if (!python::isAvailable() || !python::isCalledFromPython()) return onInterpreterExit();
    watchesExit = false; // The job has cleared its handlers, as multiprocessing does in a child.
    if (running) sem_post(&wakeUp);
}

void work() {
    const python::Gil gil;
    if (isStopped) return;
    if (!watchesExit) {
        watchesExit = static_cast<bool>(
            Object::import("atexit")
                .attribute("register")
                .call(Object::callback(onInterpreterExit, 0), Object::callingWhenFreed(onExitHandlerFreed)));
    }
    isCancelled = false;
    isHurrying = true;
    const Tasks first = urgent.exchange(0);
    if (first != 0 && watchesExit) perform(first);
    isHurrying = false;
    if (const Tasks tasks = first == 0 ? requested.exchange(0) : 0; tasks != 0 && watchesExit) perform(tasks);
}

void run() {
    for (;;) {
        sem_wait(&wakeUp);
        busy = true;
        if ((requested != 0 || urgent != 0 || !watchesExit) && !isStopped && python::isAvailable())
            withoutThrowing(work);
        busy = false;
        waitFor(10ms, [] { return urgent != 0; }); // Gathers a burst of requests into one turn with the GIL.
        if (requested != 0 && !isStopped && python::isAvailable()) sem_post(&wakeUp);
    }
}

} // namespace

bool start(Tasks (*perform)(Tasks, Turn&)) {
    if (running) return true;
    if (!python::isAvailable() || sem_init(&wakeUp, 0, 0) != 0) return false;
    performTasks = perform;
    running = startThread("vramscope-py", run);
    return running;
}

void request(Tasks tasks) {
    if (running && requested.fetch_or(tasks) == 0) sem_post(&wakeUp);
}

bool isRequested(Tasks tasks) {
    return (requested & tasks) != 0;
}

bool take(Tasks tasks) {
    return (requested.fetch_and(~tasks) & tasks) != 0;
}

bool finish(std::chrono::milliseconds limit) {
    return waitFor(limit, [] { return !running || isStopped || (requested == 0 && urgent == 0 && !busy); });
}

void hurry(Tasks tasks, std::chrono::milliseconds limit) {
    if (!running) return;
    urgent |= tasks | kHurry;
    sem_post(&wakeUp);
    waitFor(limit, [] { return isStopped || (urgent == 0 && !isHurrying); });
}

void cancel() {
    isCancelled = true;
    requested = 0;
    urgent = 0;
}

void takeLastTurn() {
    onInterpreterExit();
}

void stopForGood() {
    if (isStopped.exchange(true) || !running || !python::isAvailable()) return;
    std::optional<python::WithoutGil> released;
    if (python::holdsGil()) released.emplace();
    waitFor(500ms, [] { return !busy; });
}

void abandon() {
    running = false;
    requested = 0;
    urgent = 0;
    busy = false;
    isHurrying = false;
}

} // namespace vramscope::agent::python_worker
