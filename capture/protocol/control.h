// The control connection: a SOCK_SEQPACKET Unix socket in the abstract namespace.
// The agent says Hello, the host answers Start with the ring's memfd, and either side's EOF means detach.
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <string>

#include "capture/protocol/rank_variables.h"
#include "capture/protocol/records.h"

namespace vramscope::protocol {

/// The function that the injector calls after loading the agent.
inline constexpr const char* kAgentEntry = "vramscope_agent_start";
/// Set for a launched job: the name of the socket on which its host waits.
inline constexpr const char* kLaunchVariable = "VRAMSCOPE_HOST";

struct Hello {
    std::uint32_t version = kVersion; // First in every version.
    enum State : std::uint32_t { Free, Busy, Exiting } state = Free;
    std::int32_t pid = 0;       // As the job sees it.
    std::uint32_t isForked = 0; // From a process of the launched job, with no exec.
    RankVariables ranks;        // A job that changes its title hides these from /proc.
};

enum class Level : std::uint32_t { Memory, Operators, Full };

/// Modules that were called and have no name yet. Unused places are 0.
using ModuleAddresses = std::array<std::uint64_t, 256>;

struct Command {
    enum Verb : std::uint32_t {
        Start,
        NameModules,
        SendBaselines,
        Stop,
        Identify,        // Send a Rank.
        RecordSteps,     // Those of `plan.onDemand`.
        StopKernels,     // Every window's kernels have arrived.
        FlushKernels,    // Even those that share a buffer with unfinished work.
        StopAndFinalize, // Also shut CUPTI down.
        TakeCensus,
        AllowCensus, // Only changes `censusBytes`.
        SendCollectives,
        NameThreads,
        LendMemory, // Of `process`. The answer is a MemoryLoan.
    };
    Verb verb = Start;
    Level level = Level::Memory;
    std::uint64_t ringWords = 0;
    Plan plan;
    ModuleAddresses modules{};    // For NameModules.
    std::int64_t censusBytes = 0; // The most memory that a census may take in the job.
    // For TakeCensus.
    CensusReason reason = CensusReason::Request;
    std::int64_t patience = 0; // How long it may wait for a step's end, in nanoseconds.
    std::int32_t process = 0;
};

/// Comes with the open /proc/PID/mem of the job or of a process below it, which Yama lets only the job open.
struct MemoryLoan {
    std::int32_t process = 0;
};

/// The number of a process's pid namespace, or "0". Under gVisor, stat() gives another number each time.
inline std::string pidNamespaceOf(const std::string& process) {
    std::array<char, 64> link{}; // "pid:[4026531836]"
    const ssize_t size = readlink(("/proc/" + process + "/ns/pid").c_str(), link.data(), link.size());
    return size > 6 ? std::string(link.data() + 5, static_cast<std::size_t>(size) - 6) : "0";
}

/// Where the agent of a process listens. `process` is "self" or a pid; `innerPid` is the pid it sees itself.
inline std::string agentSocketName(const std::string& process, int innerPid) {
    return "vramscope-agent-" + pidNamespaceOf(process) + "-" + std::to_string(innerPid);
}

namespace detail {

/// Opens a socket and applies bind or connect to it. Returns -1 on failure.
inline int openSocket(const std::string& name, int (*apply)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{AF_UNIX, {}};
    const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || apply(fd, reinterpret_cast<const sockaddr*>(&address), size) == 0) return fd;
    close(fd);
    return -1;
}

struct Envelope {
    Envelope(void* data, std::size_t size) : payload{data, size} {
        message.msg_iov = &payload;
        message.msg_iovlen = 1;
        message.msg_control = control.data();
        message.msg_controllen = control.size();
    }
    iovec payload;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{};
};

} // namespace detail

inline int connectTo(const std::string& name) {
    return detail::openSocket(name, ::connect);
}

inline int listenOn(const std::string& name) {
    const int fd = detail::openSocket(name, ::bind);
    if (fd >= 0) listen(fd, 128);
    return fd;
}

inline int acceptFrom(int listener) {
    return accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

inline ucred peerOf(int socket) {
    ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
    socklen_t size = sizeof peer;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}

/// Abstract sockets have no file permissions, so both ends check who is there.
inline bool peerIsUsOrRoot(int socket) {
    const uid_t user = peerOf(socket).uid;
    return user == geteuid() || user == 0;
}

template <class Message>
bool sendMessage(int socket, Message message, int passedFd = -1) {
    detail::Envelope envelope(&message, sizeof message);
    if (passedFd < 0) {
        envelope.message.msg_controllen = 0;
    } else {
        cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
        header->cmsg_len = CMSG_LEN(sizeof(int));
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), &passedFd, sizeof passedFd);
    }
    return sendmsg(socket, &envelope.message, MSG_NOSIGNAL) == static_cast<ssize_t>(sizeof message);
}

/// For a socket that poll() found readable. False means that the peer is gone.
template <class Message>
bool receiveMessage(int socket, Message& message, int* passedFd = nullptr) {
    detail::Envelope envelope(&message, sizeof message);
    if (passedFd == nullptr) envelope.message.msg_controllen = 0;
    const ssize_t size = recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC);
    const cmsghdr* header = size > 0 ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
    if (passedFd != nullptr && header != nullptr && header->cmsg_type == SCM_RIGHTS) {
        std::memcpy(passedFd, CMSG_DATA(header), sizeof *passedFd);
    }
    return size == static_cast<ssize_t>(sizeof message);
}

} // namespace vramscope::protocol
