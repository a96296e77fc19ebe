#include "capture/host/session/peer.h"

#include <poll.h>

#include "capture/protocol/control.h"
#include "core/base/error.h"

namespace vramscope {

pid_t pidOfPeer(const UniqueFd& socket) {
    const pid_t pid = protocol::peerOf(socket.get()).pid;
    return pid != getpid() ? pid : 0;
}

Peer readHello(UniqueFd socket, int waitMilliseconds) {
    protocol::Hello hello;
    pollfd entry{socket.get(), POLLIN, 0};
    // The Hello of another version may be shorter.
    const bool hasAnswered =
        poll(&entry, 1, waitMilliseconds) == 1 && protocol::receiveMessage(socket.get(), hello);
    const pid_t pid = pidOfPeer(socket) != 0 ? pidOfPeer(socket) : hello.pid;
    const std::string start = cannotAttach(pid);
    if (hello.version != protocol::kVersion)
        throw Error(
            start +
            "it holds the agent of another version of vramscope. Use that version, or restart the job.");
    if (!hasAnswered) throw Error(start + "its agent did not answer. The job may be ending or suspended.");
    if (hello.state == protocol::Hello::Exiting) throw Error(start + "it is exiting.");
    if (hello.state != protocol::Hello::Free)
        throw Error(start + "another vramscope is attached to it. Detach that one first.");

    Peer peer{std::move(socket), inspectProcess(pid).value_or(ProcessInfo{.pid = pid}), hello.isForked != 0};
    // A scheduler's rank belongs to the task, which forks several workers.
    const bool isOfTask = peer.isForked && hello.ranks.localRank < 0;
    if (isOfTask || hello.ranks.rank >= 0 || hello.ranks.localRank >= 0)
        peer.process.setRank(isOfTask ? protocol::RankVariables() : hello.ranks);
    return peer;
}

std::string cannotAttach(pid_t pid) {
    return "Cannot attach to process " + std::to_string(pid) + ": ";
}

} // namespace vramscope
