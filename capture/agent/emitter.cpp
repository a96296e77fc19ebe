#include "capture/agent/emitter.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>

namespace vramscope::agent {
namespace {

std::atomic<Channel*> openOne = nullptr;
std::atomic<int> users = 0;
void* ringMemory = nullptr;
std::size_t ringBytes = 0;

// A plain pointer and a pthread key, because hooks can run after C++ thread-local destructors have.
thread_local ThreadLog* threadLog = nullptr;
pthread_key_t logOwner;

void deleteLog(void* log) {
    threadLog = nullptr;
    delete static_cast<ThreadLog*>(log);
}

} // namespace

bool openChannel(int memfd, std::size_t ringWords, bool withStacks) {
    static const bool hasKey = pthread_key_create(&logOwner, deleteLog) == 0;
    static std::uint64_t serial = 0;
    struct stat status {};
    ringBytes = protocol::Ring::bytesFor(ringWords);
    if (!hasKey || !std::has_single_bit(ringWords) || fstat(memfd, &status) != 0) return false;
    if (static_cast<std::size_t>(status.st_size) < ringBytes) return false;
    ringMemory = mmap(nullptr, ringBytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    if (ringMemory == MAP_FAILED) return false;
    openOne = new Channel{protocol::RingWriter(ringMemory, ringWords), ++serial, withStacks};
    return true;
}

void closeChannel() {
    const Channel* channel = openOne.exchange(nullptr);
    if (channel == nullptr) return;
    for (int tries = 0; users != 0; ++tries) {
        if (tries == 1000) return; // A thread is stopped inside a hook. Leaking the ring is the safe way out.
        usleep(1000);
    }
    munmap(ringMemory, ringBytes);
    delete channel;
}

void abandonChannel() {
    if (openOne.exchange(nullptr) != nullptr) munmap(ringMemory, ringBytes);
    users = 0;
}

namespace detail {

ChannelUse::ChannelUse() {
    if (openOne.load(std::memory_order_relaxed) == nullptr) return;
    ++users;
    channel_ = openOne;
    if (channel_ == nullptr) --users;
}

ChannelUse::~ChannelUse() {
    if (channel_ != nullptr) users.fetch_sub(1, std::memory_order_release);
}

ThreadLog* ChannelUse::log() const {
    if (channel_ == nullptr) return nullptr;
    if (threadLog == nullptr || threadLog->channelSerial() != channel_->serial) {
        auto* fresh = new ThreadLog(*channel_);
        delete threadLog;
        threadLog = fresh;
        pthread_setspecific(logOwner, fresh);
    }
    return threadLog;
}

void ChannelUse::countLost() const {
    if (channel_ != nullptr) channel_->ring.countLost(1, protocol::now());
}

} // namespace detail
} // namespace vramscope::agent
