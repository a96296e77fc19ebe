#include "capture/agent/runtime/thread_log.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace vramscope::agent {
namespace {

std::uint64_t hashOf(std::string_view text) {
    std::uint64_t hash = text.size();
    std::uint64_t word = 0;
    if (text.size() < sizeof word) {
        for (const char letter : text) word = word << 8 | static_cast<unsigned char>(letter);
        return mix(hash, word);
    }
    for (std::size_t at = 0; at < text.size(); at += sizeof word) {
        std::memcpy(&word, text.data() + std::min(at, text.size() - sizeof word), sizeof word);
        hash = mix(hash, word);
    }
    return hash;
}

} // namespace

ThreadLog::ThreadLog(Channel& channel)
    : ring_(channel.ring), takesStacks_(channel.withStacks), channel_(channel), serial_(channel.serial) {}

void ThreadLog::endThread() {
    write(protocol::ThreadEnd{});
    thread_ = 0;
    if (extension) extension->forgetThread();
}

void ThreadLog::beginThread() {
    thread_ = static_cast<std::uint32_t>(syscall(SYS_gettid));
    std::array<char, 17> name{};
    prctl(PR_GET_NAME, name.data());
    write(protocol::ThreadName{thread_ == static_cast<std::uint32_t>(getpid())}, name.data());
}

std::uint32_t ThreadLog::intern(std::string_view text) {
    const std::uint64_t key = hashOf(text);
    if (const auto known = strings_.find(key); known != strings_.end()) return known->second;
    const std::uint32_t id = ++channel_.lastString;
    if (!write(protocol::String{id}, text)) return 0;
    makeRoom(strings_);
    strings_.emplace(key, id);
    return id;
}

} // namespace vramscope::agent
