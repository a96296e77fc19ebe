#include "tests/benchmark/replay.h"

#include <thread>

#include "capture/host/session/agent_feed.h"
#include "capture/host/session/attach.h"

namespace vramscope::testing {

using protocol::Kind;

Replay::Replay(pid_t job) {
    std::size_t steps = 0;
    std::size_t wholeRecords = 0;
    Timestamp firstEnd = 0;
    AgentFeed feed(connectToAgent(requireAttachable(job), {}), CaptureLevel::Operators,
                   {.takesCensuses = false}, [&](const protocol::Record& record) {
                       decoder_.decode(record);
                       if (steps >= 3) loop_.push_back({record, std::string(record.body)});
                       const std::size_t now = store().current().stepsByKind[0].size();
                       if (std::exchange(steps, now) == now) return;
                       if (loop_.empty()) firstEnd = record.time;
                       wholeRecords = loop_.size();
                       period_ = record.time - firstEnd;
                   });
    builder_.metadata() = feed.metadata();
    for (const Timestamp end = protocol::now() + 3 * kSecond; protocol::now() < end && feed.pump(5);) {
        for (const std::uint64_t module : decoder_.takeUnnamedModules()) feed.askForName(module);
    }
    feed.finish();
    loop_.resize(wholeRecords);
    if (loop_.empty()) throw Error("The job did too few optimizer steps.");
    shift_ = protocol::now() - firstEnd;
}

template <class Payload>
void Replay::write(const Kept& kept, const std::function<void(Payload&)>& adjust) {
    protocol::Record record = kept.record;
    record.body = kept.body;
    std::optional<Payload> payload = record.as<Payload>();
    if (!payload) return;
    if (adjust) adjust(*payload);
    writer_.write(record.thread, record.time + shift_, *payload);
}

bool Replay::pump(int waitMilliseconds) {
    const bool hurries = store().current().eventCount() < hurriesTo;
    const auto nextTime = [this] { return loop_[next_].record.time + shift_; };
    if (!hurries && !lag_) lag_ = protocol::now() - nextTime();
    if (!hurries) std::this_thread::sleep_for(std::chrono::milliseconds(waitMilliseconds));
    const Timestamp until = hurries ? kNever : protocol::now() - *lag_;
    for (int count = 0; count < 20'000 && nextTime() < until; ++count) {
        const Kept& kept = loop_[next_];
        write<protocol::CallBegin>(kept);
        write<protocol::CallEnd>(kept);
        write<protocol::Memory>(kept);
        write<protocol::Launch>(kept);
        write<protocol::Signal>(kept);
        if (kept.record.kind == Kind::GpuWork) {
            write<protocol::GpuWork>(kept, [this](protocol::GpuWork& work) {
                work.start += shift_;
                work.end += shift_;
            });
        }
        next_ = (next_ + 1) % loop_.size();
        if (next_ == 0) shift_ += period_;
    }
    while (const auto record = reader_.read()) decoder_.decode(*record);
    return true;
}

} // namespace vramscope::testing
