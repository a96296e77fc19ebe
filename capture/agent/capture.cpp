#include "capture/agent/capture.h"

#include <utility>

#include "capture/agent/cuda/cupti_hooks.h"
#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/worker.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/cpu_memory_hooks.h"
#include "capture/agent/torch/cuda_memory_hooks.h"
#include "capture/agent/torch/operator_hooks.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Notice;
using protocol::Signal;
using protocol::Sources;

constexpr auto kHeartbeatPeriod = 100ms;
constexpr auto kLongestWaitForGil = 1500ms;
constexpr auto kLongestWaitAtStep = 2000ms;

} // namespace

Capture::Capture(protocol::Level level, Sources sources, bool fromStart)
    : level_(level),
      sources_(sources),
      withOperators_(level != protocol::Level::Memory),
      fromStart_(fromStart),
      jobIsStarting_(fromStart) {
    isPaused = sources == Sources::None;
    if (const std::string version = python_frames::version(); !version.empty()) {
        emit(protocol::Fact{protocol::Fact::PythonVersion}, version);
    }
    emit(Notice{Notice::Kernels}, withOperators_ ? "No kernels: the job has not used a CUDA device." : "");
    if (!fromStart) emit(Signal{Signal::AttachedLate});
    lookAtLibraries();
    if (!fromStart && cuda_driver::deviceCount() > 0) startGpu();
    announceReady();
    fromStart_ = true; // Whatever the job loads from now on, we are there first.
}

void Capture::announceReady() {
    if (!ready_) emit(Signal{Signal::Ready});
    ready_ = true;
}

void Capture::lookAtLibraries() {
    if (cudaMemoryStarted_) return; // It is the last that we look for.
    const std::uint64_t loads = Library::loadCount();
    if (std::exchange(librariesSeen_, loads) == loads) return;
    const auto torchCpu = Library::find("libtorch_cpu.so");
    const auto c10 = torchCpu ? Library::find("libc10.so") : std::nullopt;
    if (!torchCpu || !c10) return;

    const bool hasWorker = python_worker::start();
    if (const auto c10Cuda = Library::find("libc10_cuda.so")) {
        cuda_memory_hooks::install(*c10, *c10Cuda, TorchVersion(*torchCpu),
                                   {[] { python_worker::request(python_worker::kCudaBaseline); },
                                    [] { python_worker::request(python_worker::kRetryCounts); }});
        cudaMemoryStarted_ = true;
    }
    if (std::exchange(torchStarted_, true)) return;

    cupti_hooks::recordDriverMemory(false);
    if (!hasWorker) python_worker::reportOnFrames(python_frames::whyUnsupported());
    cpuMemoryWorks_ = cpu_memory_hooks::install(*c10);
    if (fromStart_) emit(Signal{Signal::TorchStartsHere});
    if (fromStart_ || isPaused) {
        python_worker::request(python_worker::kVersions | python_worker::kCheckFrames);
        if (!fromStart_) python_worker::finish(kLongestWaitForGil);
    } else {
        describeState(false);
    }
    if (cuda_driver::deviceCount() > 0) startGpu();
    announceReady();
    torchCpu_ = torchCpu;
    isPaused ? operator_hooks::countStepsOnly(*torchCpu) : operator_hooks::install(*torchCpu, level_);
}

void Capture::describeState(bool jobWaits) const {
    python_worker::request(baselineTasks() | nameTasks() | (jobWaits ? python_worker::kHurry : 0U));
    python_worker::finish(jobWaits ? kLongestWaitAtStep : kLongestWaitForGil);
}

void Capture::switchTo(Sources sources) {
    const bool wasPaused = std::exchange(sources_, sources) == Sources::None;
    if (!torchCpu_) return;
    if (sources == Sources::None) {
        isPaused = true;
        return operator_hooks::countStepsOnly(*torchCpu_);
    }
    if (wasPaused) {
        emit(Signal{Signal::Resumed});
        isPaused = false;
        describeState(true);
        operator_hooks::install(*torchCpu_, level_);
    }
    if (cuda_driver::deviceCount() > 0) startGpu();
}

void Capture::stopKernels() {
    if (sources_ != Sources::All && std::exchange(gpuStarted_, false)) cupti_hooks::stop();
}

void Capture::startGpu() {
    if (sources_ != Sources::All || std::exchange(gpuStarted_, true)) return;
    if (withOperators_ || !torchStarted_) cupti_hooks::start(withOperators_);
    cupti_hooks::recordDriverMemory(!torchStarted_);
}

void Capture::poll() {
    lookAtLibraries();
    if (!devicesSent_ && cuda_driver::deviceCount() > 0) {
        devicesSent_ = true;
        cuda_driver::sendDevices();
        startGpu();
    }
    if (const auto now = std::chrono::steady_clock::now(); now >= nextHeartbeat_) {
        nextHeartbeat_ = now + kHeartbeatPeriod;
        cupti_hooks::flush();
        emit(Signal{Signal::Heartbeat});
    }
    prepareRing();
}

unsigned Capture::nameTasks() const {
    return python_worker::kVersions | python_worker::kCheckFrames |
           (withOperators_ ? python_worker::kModuleNames : 0U);
}

unsigned Capture::baselineTasks() const {
    return python_worker::kCudaBaseline | (cpuMemoryWorks_ ? python_worker::kCpuBaseline : 0U);
}

void Capture::nameModules() {
    // A pause does not matter in a job's first step, and the job may not live through it.
    python_worker::request(nameTasks() | (std::exchange(jobIsStarting_, false) ? python_worker::kHurry : 0U));
}

void Capture::sendBaselines() const {
    if (!isPaused) python_worker::request(baselineTasks());
}

void Capture::finish(bool jobIsExiting) const {
    if (!jobIsExiting) {
        operator_hooks::remove();
        python_worker::finish(700ms);
    } else if (!devicesSent_ && gpuStarted_) {
        cuda_driver::sendDevices();
    }
    cupti_hooks::stop();
    emit(Signal{Signal::Heartbeat});
}

} // namespace vramscope::agent
