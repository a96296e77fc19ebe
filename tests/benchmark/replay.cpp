#include "tests/benchmark/replay.h"

#include <thread>

#include "core/base/error.h"

namespace vramscope::testing {

Replay::Replay(pid_t job) {
    constexpr std::size_t kStepsLeftOut = 3; // At each end, for the attach and for late kernels.
    const Timestamp end = protocol::now() + 3 * kSecond;
    const std::vector<Taped> taped = tape(job, {.takesCensuses = false}, builder_, decoder_,
                                          [end](auto) { return protocol::now() < end; });
    std::vector<std::size_t> stepStarts;
    for (std::size_t index = 0; index < taped.size(); ++index) {
        const auto call = taped[index].record().as<protocol::CallBegin>();
        if (call && call->scope == protocol::Scope::Range && call->owner != 0) stepStarts.push_back(index);
    }
    if (stepStarts.size() < 3 * kStepsLeftOut) throw Error("The job did too few optimizer steps.");
    const std::size_t first = stepStarts[kStepsLeftOut], last = stepStarts.rbegin()[kStepsLeftOut];
    loop_ = cut(taped, first, last);
    period_ = taped[last].head.time - taped[first].head.time;
    player_.shift.time = protocol::now() - taped[first].head.time;
    player_.shift.launches = static_cast<std::uint32_t>(taped.size());
}

bool Replay::pump(int waitMilliseconds) {
    const bool hurries = store().current().eventCount() < hurriesTo;
    const auto nextTime = [this] { return loop_[next_].head.time + player_.shift.time; };
    if (!hurries && !lag_) lag_ = protocol::now() - lastTime_;
    if (!hurries) std::this_thread::sleep_for(std::chrono::milliseconds(waitMilliseconds));
    const Timestamp until = hurries ? kNever : protocol::now() - *lag_;
    for (int count = 0; count < 20'000 && nextTime() < until; ++count) {
        lastTime_ = std::max(lastTime_, nextTime());
        player_.play(loop_[next_]);
        next_ = (next_ + 1) % loop_.size();
        if (next_ != 0) continue;
        player_.shift.time += period_;
        player_.shift.launches += static_cast<std::uint32_t>(loop_.size());
    }
    player_.flush();
    return true;
}

} // namespace vramscope::testing
