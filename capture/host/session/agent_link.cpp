#include "capture/host/session/agent_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "capture/host/session/attach.h"

namespace vramscope {
namespace {

constexpr std::size_t kRingWords = std::size_t{8} << 20; // 64 MiB

bool becomesReadable(int socket, int milliseconds) {
    pollfd entry{socket, POLLIN, 0};
    return poll(&entry, 1, milliseconds) == 1;
}

std::shared_ptr<void> mapRing(int memfd, std::size_t bytes) {
    // Sealed, or the job could shrink the file and crash us.
    const bool sized = ftruncate(memfd, static_cast<off_t>(bytes)) == 0 &&
                       fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0;
    void* memory = sized ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0) : MAP_FAILED;
    if (memory == MAP_FAILED)
        throw Error("Cannot make shared memory for the capture: " + describeErrno(errno) + ".");
    return {memory, [bytes](void* address) { munmap(address, bytes); }};
}

} // namespace

AgentLink::AgentLink(UniqueFd socket, CaptureLevel level, const protocol::Plan& plan)
    : socket_(std::move(socket)),
      pid_(protocol::peerOf(socket_.get()).pid),
      memfd_(memfd_create("vramscope-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING)),
      memory_(mapRing(memfd_.get(), protocol::Ring::bytesFor(kRingWords))),
      ring_(memory_.get(), kRingWords) {
    const std::string start = cannotAttach(pid_);
    protocol::Hello hello;
    if (!becomesReadable(socket_.get(), 10'000) || !protocol::receiveMessage(socket_.get(), hello)) {
        throw Error(start + "its agent did not answer. The job may be ending or suspended.");
    }
    if (hello.version != protocol::kVersion) {
        throw Error(
            start +
            "it holds the agent of another version of vramscope. Use that version, or restart the job.");
    }
    if (hello.busy != 0) throw Error(start + "another vramscope is attached to it. Detach that one first.");
    const protocol::Command command{protocol::Command::Start, level, kRingWords, plan};
    if (!protocol::sendMessage(socket_.get(), command, memfd_.get())) throw Error(start + "it has ended.");
}

void AgentLink::send(const protocol::Command& command) const {
    protocol::sendMessage(socket_.get(), command);
}

bool AgentLink::waitForHangUp(int milliseconds) const {
    return becomesReadable(socket_.get(), milliseconds); // The agent says nothing after Hello.
}

} // namespace vramscope
