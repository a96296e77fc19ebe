#include "capture/host/session/agent_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "capture/host/process/host_memory.h"
#include "core/base/error.h"

namespace vramscope {
namespace {

constexpr std::size_t kRingWords = std::size_t{8} << 20; // 64 MiB

std::shared_ptr<void> mapRing(int memfd, std::size_t bytes) {
    // The file is sealed, because the job could otherwise shrink it and crash us.
    const bool sized = ftruncate(memfd, static_cast<off_t>(bytes)) == 0 &&
                       fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0;
    void* memory = sized ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0) : MAP_FAILED;
    if (memory == MAP_FAILED)
        throw Error("Cannot make shared memory for the capture: " + describeErrno(errno) + ".");
    return {memory, [bytes](void* address) { munmap(address, bytes); }};
}

} // namespace

AgentLink::AgentLink(Peer peer, CaptureLevel level, const protocol::Plan& plan)
    : peer_(std::move(peer)),
      memfd_(memfd_create("vramscope-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING)),
      memory_(mapRing(memfd_.get(), protocol::Ring::bytesFor(kRingWords))),
      ring_(memory_.get(), kRingWords) {
    const protocol::Command command{protocol::Command::Start, level, kRingWords, plan, {}, roomForCensus()};
    if (!protocol::sendMessage(peer_.socket.get(), command, memfd_.get()))
        throw Error(cannotAttach(process().pid) + "it has ended.");
}

std::int64_t AgentLink::roomForCensus() const {
    // The search for owners takes a few times as much again, and may run under the same limit.
    constexpr std::int64_t kMostBytes = std::int64_t{1} << 30, kRoomOneIn = 8;
    return std::clamp<std::int64_t>(roomLeftFor(process().pid) / kRoomOneIn, 0, kMostBytes);
}

void AgentLink::send(const protocol::Command& command) const {
    // A suspended job reads nothing, for however long.
    constexpr std::size_t kMostWaiting = 1000;
    {
        const std::lock_guard lock(waitingMutex_);
        if (waiting_.size() == kMostWaiting) waiting_.pop_front();
        waiting_.push_back(command);
    }
    sendWaiting();
}

void AgentLink::sendWaiting() const {
    const std::lock_guard lock(waitingMutex_);
    while (!waiting_.empty() && protocol::sendMessage(peer_.socket.get(), waiting_.front()))
        waiting_.pop_front();
}

bool AgentLink::waitForHangUp(int milliseconds) {
    sendWaiting();
    pollfd entry{peer_.socket.get(), POLLIN, 0};
    if (poll(&entry, 1, milliseconds) != 1) return false;
    protocol::MemoryLoan loan;
    int memory = -1;
    const bool isLoan = protocol::receiveMessage(peer_.socket.get(), loan, &memory);
    UniqueFd owned(memory);
    const std::lock_guard lock(mutex_);
    if (const auto asked = loans_.find(loan.process); asked != loans_.end()) asked->second = std::move(owned);
    return !isLoan;
}

UniqueFd AgentLink::borrowMemory(pid_t innerPid) {
    constexpr std::size_t kMostAwaited = 256;
    const std::lock_guard lock(mutex_);
    if (loans_.size() > kMostAwaited) loans_.clear(); // Workers that ended before they were read.
    const auto [loan, isNew] = loans_.try_emplace(innerPid);
    if (isNew) send({.verb = protocol::Command::LendMemory, .process = innerPid});
    return loan->second ? std::move(loans_.extract(loan).mapped()) : UniqueFd();
}

} // namespace vramscope
