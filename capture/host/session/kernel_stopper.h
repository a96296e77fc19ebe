#pragma once

#include "capture/host/session/kernel_delay.h"
#include "capture/protocol/ring.h"

namespace vramscope {

/// CUPTI outlasts a budget's sample, because the GPU runs behind. This says when the sample's kernels have
/// come.
class KernelStopper {
public:
    void observe(const protocol::Record& record) {
        now_ = std::max(now_, record.time);
        if (const auto launch = record.as<protocol::Launch>()) {
            lastLaunch_ = launch->correlation;
        } else if (const auto past = record.as<protocol::PastLaunch>()) {
            if (past->middle <= sampleEnd_.value_or(now_))
                lastLaunch_ = std::max(lastLaunch_, past->correlation);
        } else if (const auto work = record.as<protocol::GpuWork>()) {
            lastWork_ = std::max(lastWork_, work->correlation);
            if (work->correlation <= lastLaunch_) lastNews_ = now_;
        } else if (const auto sampling = record.as<protocol::Sampling>()) {
            if (std::exchange(isSampling_, sampling->isOn != 0) == isSampling_) return;
            sampleEnd_ = isSampling_ ? std::nullopt : std::optional(now_);
            lastNews_ = now_;
        }
    }

    /// True once for each sample.
    bool isDue() {
        if (!sampleEnd_ || now_ - lastNews_ < waitForLateKernels(lastWork_ >= lastLaunch_)) return false;
        sampleEnd_.reset();
        return true;
    }

private:
    bool isSampling_ = true;
    std::optional<std::int64_t> sampleEnd_;
    std::int64_t now_ = 0, lastNews_ = 0;
    std::uint32_t lastLaunch_ = 0, lastWork_ = 0; // Correlation ids.
};

} // namespace vramscope
