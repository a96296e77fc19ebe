#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>

namespace vramscope {

/// Not an Error, so that nothing takes it for a bad file and goes on.
class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "Cancelled."; }
};

/// Shared by a long job and whoever watches it. Any thread, or a signal handler, may cancel.
class Progress {
public:
    Progress() = default;
    /// For one of several parts that run side by side. It is cancelled with the whole.
    explicit Progress(const Progress* whole) : whole_(whole) {}

    /// Starts a stage of `total` units, or of unknown length if that is 0. `label` must be a literal.
    void begin(const char* label, std::uint64_t total) {
        done_ = 0;
        total_ = total;
        label_ = label;
    }
    /// Throws Cancelled.
    void advance(std::uint64_t units) {
        done_.fetch_add(units, std::memory_order_relaxed);
        if (cancelled_ || (whole_ != nullptr && whole_->cancelled_)) throw Cancelled();
    }
    /// For a tight loop over the stage's units.
    void tick(std::uint64_t index) {
        if (index % kStride == kStride - 1) advance(kStride);
    }
    void cancel() { cancelled_ = true; }

    const char* label() const { return label_; }
    /// -1 if unknown.
    int percent() const {
        const std::uint64_t total = total_;
        return total == 0 ? -1 : static_cast<int>(std::min<std::uint64_t>(100, done_ * 100 / total));
    }

private:
    static constexpr std::uint64_t kStride = 1 << 14;

    const Progress* whole_ = nullptr;
    std::atomic<const char*> label_ = "";
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<std::uint64_t> total_ = 0;
    std::atomic<bool> cancelled_ = false;
};

} // namespace vramscope
