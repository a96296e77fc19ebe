#include "capture/host/remote/remote.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>

#include <charconv>
#include <csignal>

#include "core/base/notice_codes.h"
#include "core/base/text.h"

namespace vramscope {

using namespace std::chrono_literals;

std::optional<std::pair<std::string, pid_t>> parseTarget(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    pid_t pid = 0;
    const auto [end, error] = std::from_chars(text.data() + (colon + 1), text.data() + text.size(), pid);
    if (error != std::errc() || *end != '\0' || pid <= 0 || colon == 0) return std::nullopt;
    std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
    std::erase_if(host,
                  [](char letter) { return letter == '[' || letter == ']'; }); // Around an IPv6 address.
    return std::pair(host, pid);
}

std::vector<ProcessInfo> listProcessesOn(const Remote& remote) {
    const Outcome outcome = runToEnd(commandOn(remote, {"processes"}).words);
    if (outcome.status != 0) throw failureOn(remote, outcome.status, outcome.errors);
    return parseProcessLines(outcome.output);
}

RemoteReceiver::RemoteReceiver(const Remote& remote, pid_t pid, const CaptureOptions& options)
    : host_(remote.host), errors_(memfd_create("errors", MFD_CLOEXEC)) {
    std::vector<std::string> arguments{"stream", std::to_string(pid), "--level", nameOf(options.level)};
    if (options.steps) arguments.insert(arguments.end(), {"--steps", std::to_string(*options.steps)});
    if (options.budget > 0)
        arguments.insert(arguments.end(), {"--budget", fmt::format("{}", options.budget)});
    if (options.stepsAreGiven) arguments.emplace_back("--explicit-steps");
    if (!options.takesCensuses) arguments.emplace_back("--no-census");
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("Cannot open a local socket: " + describeErrno(errno) + ".");
    socket_ = UniqueFd(ends[0]);
    {
        const UniqueFd theirs(ends[1]);
        Command command = commandOn(remote, arguments);
        command.inputFd = command.outputFd = theirs.get();
        command.errorFd = errors_.get();
        client_.emplace(command);
    }
    // Logging in takes time, and more if the user must type.
    lastHeard_ = Clock::now() + (remote.mayAsk ? 120s : 20s);
    while (RemoteReceiver::pump(50) && !RemoteReceiver::hasStarted()) {
    }
    if (RemoteReceiver::hasStarted()) return;
    const int status = endClient();
    throw failureOn(remote, status,
                    reader_.problem().empty() ? textOf(errors_) : "the stream " + reader_.problem());
}

RemoteReceiver::~RemoteReceiver() {
    endClient();
}

int RemoteReceiver::endClient() {
    socket_ = UniqueFd();
    for (const Clock::time_point deadline = Clock::now() + 2s; !client_->poll(); usleep(10'000)) {
        if (Clock::now() > deadline) kill(client_->pid(), SIGKILL);
    }
    return client_->wait();
}

bool RemoteReceiver::pump(int waitMilliseconds) {
    if (!isOpen_) return false;
    if (Clock::now() >= nextSignOfLife_) {
        send(socket_.get(), ".", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        nextSignOfLife_ = Clock::now() + 1s;
    }
    pollfd entry{socket_.get(), POLLIN, 0};
    if (poll(&entry, 1, waitMilliseconds) != 1) return isOpen_ = Clock::now() < lastHeard_ + kLongestSilence;
    std::array<char, 1 << 16> buffer{};
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size > 0) reader_.feed({buffer.data(), static_cast<std::size_t>(size)});
    lastHeard_ = Clock::now();
    return isOpen_ = size > 0 && !reader_.isComplete() && reader_.problem().empty();
}

void RemoteReceiver::askForCensus(CensusReason reason) {
    const char sign = static_cast<char>(kFirstCensusSign + static_cast<int>(reason));
    send(socket_.get(), &sign, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void RemoteReceiver::finish() {
    // Not every way into a container passes on the end of its input.
    send(socket_.get(), &kDetachSign, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(socket_.get(), SHUT_WR);
    while (pump(50)) {
    }
    endClient();
    if (reader_.isComplete()) return;
    store_.metadata().setNotice(
        notice::kConnection,
        {reader_.problem().empty() ? Notice("connection_lost", {host_})
                                   : Notice("stream_unreadable", {host_, reader_.problem()})});
}

} // namespace vramscope
