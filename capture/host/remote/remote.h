// Jobs on other machines and in containers. The user's own client runs `vramscope stream` there, which writes
// a .vrs file to its output for as long as bytes keep coming on its input.
#pragma once

#include <chrono>

#include "capture/host/process/processes.h"
#include "capture/host/remote/transport.h"
#include "capture/host/session/capture_options.h"
#include "capture/host/session/live_source.h"
#include "core/formats/vrs/reader.h"

namespace vramscope {

/// Among the signs of life that the far end reads, this one plus a CensusReason asks for a census.
inline constexpr char kFirstCensusSign = 'a';
inline constexpr char kDetachSign = '!';

/// Either end takes this much silence for a lost connection.
inline constexpr auto kLongestSilence = std::chrono::seconds(20);

/// "41233" or "user@node7:41233". The host is empty for this machine.
std::optional<std::pair<std::string, pid_t>> parseTarget(const std::string& text);

/// Throws Error.
std::vector<ProcessInfo> listProcessesOn(const Remote& remote);

class RemoteReceiver : public LiveSource {
public:
    /// Waits until the job has been reached. With `steps`, the other end detaches by itself. Throws Error.
    RemoteReceiver(const Remote& remote, pid_t pid, const CaptureOptions& options);
    ~RemoteReceiver() override;

    bool pump(int waitMilliseconds) override;
    void finish() override;
    void askForCensus(CensusReason reason) override;
    bool hasStarted() const override { return store_.current().metadata.pid.has_value(); }
    bool holdsSteps(std::size_t) override { return false; }
    Store& store() override { return store_; }

private:
    using Clock = std::chrono::steady_clock;

    /// Returns its exit status.
    int endClient();

    std::string host_;
    Store store_;
    vrs::StreamReader reader_{store_};
    UniqueFd socket_, errors_;
    std::optional<ChildProcess> client_;
    Clock::time_point lastHeard_, nextSignOfLife_;
    bool isOpen_ = true;
};

} // namespace vramscope
