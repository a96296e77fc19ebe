#include <utility>

#include "capture/agent/torch/callback_lock.h"
#include "capture/agent/torch/operator_hooks.h"
#include "capture/agent/torch/sources.h"

namespace vramscope::agent {
namespace {

class OperatorSource final : public Source {
public:
    void poll(const Situation& situation) override {
        if (!situation.torch) return;
        if (!situation.isReady) return operator_hooks::prepare(situation.torch->cpu, situation.level);
        if (!std::exchange(isOn_, true)) situation.isPaused() ? pause(situation) : start(situation);
    }

    void start(const Situation& situation) override {
        if (isOn_) operator_hooks::install(situation.torch->cpu, situation.level);
    }

    void pause(const Situation& situation) override {
        if (isOn_) operator_hooks::countStepsOnly(situation.torch->cpu);
    }

    void stop(Ending ending) override {
        if (std::exchange(isOn_, false) && ending != Ending::JobExits) operator_hooks::remove();
    }

    /// The child keeps the callbacks, which do nothing without a channel.
    void afterFork() override {
        callback_lock::unlockInChild();
        isOn_ = false;
    }

private:
    bool isOn_ = false;
};

} // namespace

Source& operatorSource() {
    static OperatorSource source;
    return source;
}

} // namespace vramscope::agent
