#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

namespace vramscope::agent {

/// A socket of ours in the job's descriptor table. A job may close descriptors that it does not own and then
/// reuse their numbers, so each use first checks that the number still means our socket.
class OwnSocket {
public:
    void adopt(int fd) {
        inode_ = inodeOf(fd);
        fd_ = fd;
    }
    /// -1 if there is none, or no longer.
    int get() const { return fd_ >= 0 && inodeOf(fd_) == inode_ ? fd_.load() : -1; }
    void close() {
        const int fd = get();
        fd_ = -1;
        if (fd >= 0) ::close(fd);
    }

private:
    static ino_t inodeOf(int fd) {
        struct stat status {};
        return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
    }

    std::atomic<int> fd_ = -1;
    std::atomic<ino_t> inode_ = 0;
};

} // namespace vramscope::agent
