// What a capture has cost the job in the last minute, and what a budget leaves. Times are nanoseconds.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace vramscope::agent {

class MinuteAccount {
public:
    static constexpr std::int64_t kSecond = 1'000'000'000, kMinute = 60 * kSecond;

    struct Entry {
        std::int64_t time = 0, busy = 0; // That has passed, and the job's time on a processor in it.
        std::int64_t unsampled = 0;      // The part of `time` outside samples.
        std::int64_t standing = 0;       // The cost of keeping totals, which cannot be put off.
        std::int64_t chosen = 0;         // The cost of samples and pauses, which can.

        void add(const Entry& other, int sign) {
            for (const auto part :
                 {&Entry::time, &Entry::busy, &Entry::unsampled, &Entry::standing, &Entry::chosen})
                this->*part += sign * other.*part;
        }
    };

    /// `slowdown` is a share, such as 0.01.
    MinuteAccount(double slowdown, std::int64_t start)
        : share_(slowdown / (1 + slowdown)), second_(start / kSecond) {}

    void add(std::int64_t now, const Entry& entry) {
        second_ = std::max(second_, now / kSecond - std::ssize(seconds_));
        while (second_ < now / kSecond) {
            Entry& oldest = seconds_[++second_ % seconds_.size()];
            sum_.add(oldest, -1);
            oldest = {};
        }
        seconds_[second_ % seconds_.size()].add(entry, 1);
        sum_.add(entry, 1);
        if (sum_.unsampled >= kEnoughToTell) standingShare_ = ratio(sum_.standing, sum_.unsampled);
    }

    /// What a whole minute may cost beside the totals. It is negative if those alone are over the budget.
    std::int64_t spare() const {
        // This much is held back for what the agent cannot measure, such as its share of the caches.
        constexpr double kMargin = 0.15;
        // A job that takes turns with another feels our cost only against its own time. One that mostly waits
        // for its GPU hardly feels it at all.
        constexpr double kLeastBusy = 0.5;
        const double busy =
            sum_.time > 0 ? std::clamp(ratio(sum_.busy, sum_.time), kLeastBusy, 1.0) : kLeastBusy;
        const double limit = share_ * busy * (1 - kMargin);
        return static_cast<std::int64_t>((limit - (standingShare_ < 0 ? limit / 2 : standingShare_)) *
                                         kMinute);
    }
    /// What can be spent now, so that no minute goes over the budget.
    std::int64_t room() const { return spare() - sum_.chosen; }
    /// The slowdown of keeping totals alone, or a negative number until that is known.
    double standingShare() const { return standingShare_; }

private:
    static constexpr std::int64_t kEnoughToTell = kSecond / 4;

    static double ratio(std::int64_t part, std::int64_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    }

    double share_, standingShare_ = -1;
    std::int64_t second_;
    std::array<Entry, 61> seconds_{}; // The current one, and the whole minute before it.
    Entry sum_;
};

} // namespace vramscope::agent
