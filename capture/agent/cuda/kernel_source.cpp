#include <mutex>
#include <utility>

#include "capture/agent/cuda/cupti_buffers.h"
#include "capture/agent/cuda/cupti_session.h"
#include "capture/agent/cuda/driver.h"
#include "capture/agent/cuda/kineto.h"
#include "capture/agent/cuda/library_memory.h"
#include "capture/agent/cuda/sources.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/exit_watch.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Command;
using protocol::Notice;

/// Kineto takes a moment between its first call into CUPTI and calling itself active, and more to shut down.
constexpr std::int64_t kQuietBeforeReturn = 1'000'000'000;

// Guards our CUPTI session, which Kineto's thread ends too.
std::recursive_timed_mutex* mutex = new std::recursive_timed_mutex;
std::atomic<std::int64_t> kinetoLastSeen = 0;
std::atomic<bool> hasGap = false;

void reportGap() {
    if (hasGap.exchange(true)) return;
    notify(Notice::Kernels, {"cupti_given_up"});
}

void giveWay() {
    kinetoLastSeen = protocol::now();
    withoutThrowing([] {
        const std::unique_lock lock(*mutex, 10s);
        if (!lock) return;
        if (cupti_session::isOn()) reportGap();
        cupti_session::stop();
    });
}

class KernelSource final : public Source {
public:
    void poll(const Situation& situation) override {
        const bool withKernels = situation.level != protocol::Level::Memory;
        if (!std::exchange(hasBegun_, true) && withKernels) notify(Notice::Kernels, {"cuda_unused"});
        if (situation.torch) kineto::watch(situation.torch->cpu, giveWay);
        if (!hasDevices_ && !situation.isDriverStarting && cuda_driver::deviceCount() > 0) {
            hasDevices_ = true;
            exit_watch::renew();
            cuda_driver::sendDevices();
        }
        if (!hasDevices_ && !situation.isDriverStarting) return;

        const std::lock_guard lock(*mutex);
        const bool isWanted = situation.wanted == protocol::Sources::All && (withKernels || !situation.torch);
        if (situation.hasBudget && !situation.torch) {
            if (!std::exchange(hasDeclined_, true)) notify(Notice::Kernels, {"budget_needs_torch"});
            return;
        }
        if (isWanted && !cupti_session::isOn() && !hasFailed_) tryToStart(withKernels);
        cupti_session::recordDriverMemory(!situation.torch);
        // Between samples CUPTI is off, and the frees that it would miss would look like leaks.
        library_memory::isWanted = situation.torch && !situation.hasBudget;
        if (situation.isHeartbeat && cupti_session::isOn())
            cupti_buffers::flush(cupti_buffers::Flush::Finished);
    }

    void start(const Situation&) override {
        hasFailed_ = false;
        const std::lock_guard lock(*mutex);
        if (hasGap.exchange(false) && cupti_session::isOn()) notify(Notice::Kernels, {});
    }

    /// The session outlasts a window, because the GPU runs behind. The host says when all kernels have
    /// arrived.
    void obey(const Command& command, const Situation& situation) override {
        const std::lock_guard lock(*mutex);
        if (!cupti_session::isOn()) return;
        if (command.verb == Command::StopKernels && situation.wanted != protocol::Sources::All)
            cupti_session::stop();
        if (command.verb == Command::FlushKernels) cupti_buffers::flush(cupti_buffers::Flush::Forced);
    }

    void stop(Ending ending) override {
        const std::lock_guard lock(*mutex);
        if (!hasDevices_ && cupti_session::isOn()) cuda_driver::sendDevices();
        if (cupti_session::isOn() || ending == Ending::JobExits) cupti_session::stop();
        if (ending == Ending::DetachAndFinalize) finalize();
        hasGap = false;
        *this = {};
    }

    void afterFork() override {
        mutex = new std::recursive_timed_mutex;
        cupti_session::abandon();
        hasGap = false;
        *this = {};
    }

private:
    /// Whether the job's own profiler needs CUPTI now, or may.
    static bool mustStandBack() {
        const kineto::State state = kineto::state();
        if (state == kineto::State::Active) kinetoLastSeen = protocol::now();
        if (kinetoLastSeen != 0 && protocol::now() - kinetoLastSeen < kQuietBeforeReturn) return true;
        if (cupti.getEnabledKinds != nullptr) return cupti_session::isUsedByAnother();
        return state == kineto::State::Unknown && kinetoLastSeen != 0;
    }

    void tryToStart(bool withKernels) {
        protocol::PackedNotice problem = cupti.bind();
        if (!problem) {
            if (!std::exchange(hasSentVersion_, true))
                emit(protocol::Fact{protocol::Fact::CuptiVersion}, std::to_string(cupti.version));
            if (mustStandBack()) return reportGap();
            // Under Nsight Systems, the subscription is not Kineto's.
            const bool followsKineto =
                kineto::state() == kineto::State::Idle && !Library::find("libToolsInjection");
            problem = cupti_session::start({withKernels, followsKineto});
        }
        if (!std::exchange(hasTried_, true)) exit_watch::renew();
        hasFailed_ = static_cast<bool>(problem);
        if (hasFailed_ || !hasGap) notify(Notice::Kernels, problem);
    }

    static void finalize() {
        if (kineto::state() == kineto::State::Active)
            return notify(Notice::Finalize, {"finalize_profiler_active"});
        if (const auto problem = cupti_session::finalizeSoon()) notify(Notice::Finalize, problem);
    }

    bool hasBegun_ = false, hasDevices_ = false, hasSentVersion_ = false, hasTried_ = false,
         hasFailed_ = false, hasDeclined_ = false;
};

} // namespace

Source& kernelSource() {
    static KernelSource source;
    return source;
}

} // namespace vramscope::agent
