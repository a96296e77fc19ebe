#include "capture/host/receiver.h"

#include <array>
#include <utility>

#include "capture/host/processes.h"

namespace vramscope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kBatchRecords = 20'000;

std::string hostName() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

} // namespace

Receiver::Receiver(UniqueFd socket, CaptureLevel level) : link_(std::move(socket), level) {
    Metadata& metadata = builder_.metadata();
    metadata.pid = link_.pid();
    metadata.host = hostName();
    if (const auto process = inspectProcess(link_.pid())) {
        metadata.command = process->command;
        metadata.rank = process->rank;
    }
    builder_.setNotice(
        notice::kOperators,
        level == CaptureLevel::Memory
            ? "No operators, modules, stacks or kernels: this was recorded with --level memory."
            : "No operators: the job has not loaded PyTorch.");
}

std::size_t Receiver::drain() {
    std::size_t count = 0;
    for (; count < kBatchRecords; ++count) {
        const auto record = link_.ring().read();
        if (!record) break;
        decoder_.decode(*record);
    }
    if (const auto origin = decoder_.origin()) {
        auto& start = builder_.metadata().startUnixNs;
        if (!start)
            start = std::chrono::system_clock::now().time_since_epoch() / 1ns - (protocol::now() - *origin);
        devices_.update(builder_, *origin);
    }
    return count;
}

// Both answers cost the job a walk over its heap, so they are rationed. A job that makes new modules all the
// time is asked less and less often.
void Receiver::askForWhatIsMissing() {
    const Clock::time_point now = Clock::now();
    if (now >= nextNameRequest_ && decoder_.takeNeedForNames()) {
        link_.send(protocol::Command::NameModules);
        nextNameRequest_ = now + namePause_;
        namePause_ = std::min<Clock::duration>(namePause_ * 2, 60s);
    }
    if (now >= nextBaselineRequest_ && decoder_.takeNeedForBaselines()) {
        link_.send(protocol::Command::SendBaselines);
        nextBaselineRequest_ = now + 2s;
    }
}

bool Receiver::pump(int waitMilliseconds) {
    const bool isBehind = drain() == kBatchRecords;
    askForWhatIsMissing();
    hungUp_ = hungUp_ || link_.waitForHangUp(isBehind ? 0 : waitMilliseconds);
    return !hungUp_;
}

void Receiver::finish() {
    if (std::exchange(finished_, true)) return;
    drain(); // The last records may be the first of a module.
    if (decoder_.takeNeedForNames()) link_.send(protocol::Command::NameModules);
    link_.send(protocol::Command::Stop);
    // A suspended job does not answer. It will notice the closed socket when it resumes.
    const Clock::time_point deadline = Clock::now() + 3s;
    while (pump(5) && Clock::now() < deadline) {
    }
    while (drain() == kBatchRecords && Clock::now() < deadline + 10s) {
    }
    decoder_.finish(link_.ring().unreportedGap());
}

} // namespace vramscope
