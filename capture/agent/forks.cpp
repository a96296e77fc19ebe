#include "capture/agent/forks.h"

#include <pthread.h>

#include "capture/agent/control.h"
#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/api.h"
#include "capture/agent/python/worker.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/torch/operator_hooks.h"

namespace vramscope::agent::forks {
namespace {

using python::Object;

const std::string* launcherName = nullptr;
void (*exitHandler)(int) = nullptr;
pid_t followed = 0;

/// Python's os._exit(), with which multiprocessing ends its children, runs no exit handlers.
[[noreturn]] void onImmediateExit(int status) {
    if (getpid() == followed && python::holdsGil()) {
        withoutThrowing(python_worker::takeLastTurn);
        exitHandler(status);
    }
    _exit(status);
}

/// Whether the fork makes a data loader's worker, or is about to run another program.
bool isForHelper() {
    Object frame = Object::imported("sys").attribute("_getframe").call();
    for (; frame.isTrue(); frame = frame.attribute("f_back")) {
        const std::string file = frame.attribute("f_code").attribute("co_filename").text();
        if (file.ends_with("dataloader.py") || file.ends_with("/subprocess.py")) return true;
    }
    return false;
}

/// Called by the child's interpreter, once that has repaired itself. Until then, no thread of ours may use
/// it.
void followChild(std::uintptr_t) {
    withoutThrowing([] {
        // What a trainer forks is a helper, and CUDA cannot be used in the child of a process that has used
        // it.
        if (operator_hooks::jobHasStepped() || cuda_driver::wasSeenRunning()) return;
        if (const python::CollectorPause pause; isForHelper()) return;
        followed = getpid();
        if (const auto interpreter = Library::containing(globalSymbol("Py_IsInitialized")))
            interpreter->redirect("_exit", reinterpret_cast<void*>(onImmediateExit));
        Control::start({*launcherName, true});
        const python::WithoutGil released;
        Control::running()->waitForLauncher(); // So that all ranks count their steps from the first.
    });
}

void beforeFork() {
    static bool isRegistered = false; // Guarded by the GIL, which os.fork() holds.
    if (!launcherName->empty() && python::holdsGil() && !std::exchange(isRegistered, true)) {
        withoutThrowing([] {
            const python::CollectorPause pause;
            Object::imported("posix")
                .attribute("register_at_fork")
                .callWithKeyword("after_in_child", Object::callback(followChild, 0));
        });
    }
    forkGuard().lock();
}

void inChild() {
    forkGuard().unlock();
    Control::abandonInChild();
}

} // namespace

bool watch(const std::string& launcher, void (*onExit)(int)) {
    if (launcherName != nullptr) return true;
    launcherName = new std::string(launcher);
    exitHandler = onExit;
    return pthread_atfork(
               beforeFork, [] { forkGuard().unlock(); }, inChild) == 0;
}

} // namespace vramscope::agent::forks
