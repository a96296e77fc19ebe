#include "capture/agent/forks.h"

#include <pthread.h>

#include "capture/agent/control.h"
#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/api.h"
#include "capture/agent/python/worker.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/first_work.h"
#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/torch/operator_hooks.h"
#include "capture/protocol/support.h"

namespace vramscope::agent::forks {
namespace {

using python::Object;

const std::string* launcherName = nullptr;
void (*exitHandler)(int) = nullptr;
const Control::Origin* childsOrigin = nullptr;
std::atomic<pid_t> followed = 0;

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

void onFirstWork(first_work::Sign sign) {
    withoutThrowing([sign] {
        if (followed.exchange(getpid()) != getpid()) {
            if (const auto interpreter = Library::containing(globalSymbol("Py_IsInitialized")))
                interpreter->redirect("_exit", reinterpret_cast<void*>(onImmediateExit));
            Control::start(*childsOrigin);
        }
        if (sign != first_work::Sign::Training) return;
        first_work::handler = nullptr;
        std::optional<python::WithoutGil> released;
        if (python::holdsGil()) released.emplace();
        Control::waitForLauncher(); // So that all ranks count their steps from the first.
    });
}

/// A process group names its threads as it starts.
int onThreadNamed(pthread_t thread, const char* name) {
    if (support::isThreadOfProcessGroup(name)) first_work::note(first_work::Sign::Setup);
    return pthread_setname_np(thread, name);
}

void watchThreadNames(const Library& torchCpu) {
    static bool isWatching = false;
    if (std::exchange(isWatching, true)) return;
    for (const auto& library : {std::optional(torchCpu), Library::find("libc10.so")}) {
        if (library) library->redirect("pthread_setname_np", reinterpret_cast<void*>(onThreadNamed));
    }
}

int onAuditEvent(const char* event, void*, void*) {
    if (followed != getpid() && std::strcmp(event, "import") == 0 && Object::imported("torch"))
        first_work::note(first_work::Sign::Setup);
    return 0;
}

/// Called by the child's interpreter, once that has repaired itself. Until then, no thread of ours may use
/// it.
void awaitWork(std::uintptr_t) {
    withoutThrowing([] {
        // What a trainer forks is a helper, and the child of a process that has used CUDA cannot use it.
        if (operator_hooks::jobHasStepped() || cuda_driver::wasSeenRunning()) return;
        if (const python::CollectorPause pause; isForHelper()) return;
        const auto torchCpu = Library::find("libtorch_cpu.so");
        childsOrigin = new Control::Origin{*launcherName, true, torchCpu.has_value()};
        first_work::handler = onFirstWork;
        if (torchCpu) {
            operator_hooks::countStepsOnly(*torchCpu);
            watchThreadNames(*torchCpu);
        } else if (int (*addAuditHook)(decltype(&onAuditEvent), void*) = nullptr;
                   bindGlobal(addAuditHook, "PySys_AddAuditHook")) {
            addAuditHook(onAuditEvent, nullptr);
        }
    });
}

void beforeFork() {
    static bool isRegistered = false; // Guarded by the GIL, which os.fork() holds.
    if (!launcherName->empty() && python::holdsGil() && !std::exchange(isRegistered, true)) {
        withoutThrowing([] {
            const python::CollectorPause pause;
            Object::imported("posix")
                .attribute("register_at_fork")
                .callWithKeyword("after_in_child", Object::callback(awaitWork, 0));
        });
    }
    forkGuard().lock();
}

void inChild() {
    forkGuard().unlock();
    first_work::handler = nullptr;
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
