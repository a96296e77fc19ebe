// The agent's entry points.
// The library is never unloaded, and nothing in it is destroyed at exit: hooks may run until the very end.
#include <cstdlib>

#include "capture/agent/control.h"
#include "capture/agent/cuda/nvtx.h"
#include "capture/agent/forks.h"
#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/exit_watch.h"
#include "capture/agent/runtime/first_work.h"
#include "capture/agent/runtime/library.h"
#include "capture/agent/runtime/step_clock.h"
#include "capture/agent/torch/census.h"

namespace vramscope::agent {
namespace {

void onExit(int status) {
    if (status == 0) emit(protocol::Signal{protocol::Signal::ExitsWell});
    withoutThrowing([] {
        if (Control* control = Control::running()) control->onExit();
    });
}

void start(const char* launcher) {
    withoutThrowing([launcher] {
        exit_watch::setHandler(onExit);
        // Where a script has replaced LD_PRELOAD, only the CUDA driver loads us, and tensors may exist by
        // then.
        const bool isLate = *launcher != '\0' && Library::find("libtorch_cpu.so") && python::isAvailable();
        if (forks::watch(launcher, onExit)) Control::start({.launcher = launcher, .followsTorch = isLate});
    });
}

/// A launch preloads us into every process of the job. Shells and tools should not get a thread.
[[gnu::constructor]] void onLoad() {
    const char* launcher = std::getenv(protocol::kLaunchVariable);
    if (launcher != nullptr && !python_frames::version().empty()) start(launcher);
}

} // namespace
} // namespace vramscope::agent

#pragma GCC visibility push(default)
extern "C" {

/// Called by the injector's thread, or by the Python package.
void vramscope_agent_start() { // NOLINT(readability-identifier-naming)
    vramscope::agent::start("");
}

// The rest of what the Python package calls. With no viewer, they do nothing.
// NOLINTBEGIN(readability-identifier-naming)

/// Waits for a capture that is starting.
int vramscope_is_recording() {
    auto* control = vramscope::agent::Control::running();
    return control != nullptr && control->isRecording() ? 1 : 0;
}

void vramscope_step() {
    vramscope::agent::withoutThrowing(vramscope::agent::census::onStepEnd);
    vramscope::agent::withoutThrowing(vramscope::agent::step_clock::onGivenStep);
}

void vramscope_record_steps(std::int64_t count) {
    vramscope::agent::step_clock::recordOnDemand({0, count});
}

void vramscope_mark(const char* name) {
    using namespace vramscope;
    agent::withEventLog([name](agent::ThreadLog& log) { log.write(protocol::Marker{}, name); });
}

void vramscope_fail() {
    vramscope::agent::emit(vramscope::protocol::Signal{vramscope::protocol::Signal::JobFailed});
}

// NOLINTEND(readability-identifier-naming)

/// Called by the CUDA driver when CUDA_INJECTION64_PATH names this library. Python jobs have started already.
int InitializeInjection() { // NOLINT(readability-identifier-naming)
    using namespace vramscope::agent;
    const char* launcher = std::getenv(vramscope::protocol::kLaunchVariable);
    first_work::note(first_work::Sign::Setup);
    if (launcher == nullptr || !python_frames::version().empty()) return 1;
    start(launcher);
    if (Control* control = Control::running()) withoutThrowing([control] { control->onDriverStarting(); });
    return 1;
}

/// Called by each library at its first NVTX call, when NVTX_INJECTION64_PATH names this library.
// NOLINTNEXTLINE(readability-identifier-naming)
int InitializeInjectionNvtx2(const void* (*getExportTable)(std::uint32_t)) {
    return vramscope::agent::nvtx::onInjection(getExportTable) ? 1 : 0;
}

} // extern "C"
#pragma GCC visibility pop
