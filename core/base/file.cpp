#include "core/base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <utility>

#include "core/base/error.h"

namespace vramscope {
namespace {

bool hasName(int fd, const std::string& path) {
    struct stat opened {};
    struct stat named {};
    return fstat(fd, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

std::string numbered(const std::filesystem::path& path, int number) {
    return path.parent_path() /
           (path.stem().string() + "_" + std::to_string(number) + path.extension().string());
}

} // namespace

UniqueFd::~UniqueFd() {
    if (fd_ >= 0) close(fd_);
}

OutputFile::OutputFile(std::string path, std::optional<Time> sparesSince)
    : path_(std::move(path)), sparesSince_(sparesSince) {
    struct stat existing {};
    const bool exists = stat(path_.c_str(), &existing) == 0;
    if (path_ == kStandardOutput && exists && S_ISSOCK(existing.st_mode)) { // A socket cannot be reopened.
        fd_ = UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
        return;
    }
    if (exists && !S_ISREG(existing.st_mode)) {
        // Renaming over /dev/stdout would replace it. For a folder, this reports the error.
        fd_ = UniqueFd(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
        if (!fd_) fail(errno);
        return;
    }
    if (path_.empty() || (exists && access(path_.c_str(), W_OK) != 0)) fail(errno);
    static std::atomic<int> serial = 0;
    std::error_code ignored;
    const auto target =
        exists ? std::filesystem::canonical(path_, ignored) : std::filesystem::absolute(path_, ignored);
    const auto temporary = target.parent_path() / (".vramscope-" + std::to_string(getpid()) + "-" +
                                                   std::to_string(++serial) + ".part");
    const int fd = open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                        exists ? existing.st_mode & 0777 : 0666);
    if (fd < 0) fail(errno);
    fd_ = UniqueFd(fd);
    flock(fd, LOCK_EX | LOCK_NB);
    target_ = target;
    temporary_ = temporary;
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      fd_(std::move(other.fd_)),
      size_(other.size_),
      sparesSince_(other.sparesSince_) {}

OutputFile::~OutputFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(fd_.get(), bytes.data(), bytes.size());
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) fail(errno);
        bytes.remove_prefix(static_cast<std::size_t>(written));
        size_ += static_cast<std::size_t>(written);
    }
}

UniqueFd OutputFile::reader() const {
    return UniqueFd(target_.empty() ? -1 : fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0));
}

bool OutputFile::renameUnlessSpared(const std::string& from, const std::string& to) const {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    const UniqueFd other(sparesSince_ ? open(to.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1);
    if (struct stat status{}; other && fstat(other.get(), &status) == 0) {
        const Time changed(std::chrono::seconds(status.st_mtim.tv_sec) +
                           std::chrono::nanoseconds(status.st_mtim.tv_nsec));
        // We keep the lock until we have replaced the file, so that no other writer does the same.
        const bool isOpen = flock(other.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (isOpen || changed >= sparesSince_ || !hasName(other.get(), to)) return false;
    }
    if (rename(from.c_str(), to.c_str()) != 0) fail(errno);
    return true;
}

void OutputFile::takeName(const std::string& from, std::string path, std::string target) {
    const std::string wanted = path;
    for (int number = 2; !renameUnlessSpared(from, target); ++number)
        target = path = numbered(wanted, number);
    path_ = std::move(path);
    target_ = std::move(target);
}

void OutputFile::publish() {
    if (temporary_.empty()) return;
    if (fdatasync(fd_.get()) != 0) fail(errno);
    takeName(temporary_, path_, target_);
    temporary_.clear();
}

void OutputFile::moveTo(const std::string& path) {
    if (!target_.empty() && isInPlace()) takeName(target_, path, path);
}

bool OutputFile::isInPlace() const {
    return target_.empty() || hasName(fd_.get(), target_);
}

void OutputFile::fail(int errorNumber) const {
    const bool isFull = errorNumber == ENOSPC || errorNumber == EDQUOT || errorNumber == EFBIG;
    const char* remedy = isFull                  ? "Free some space or choose another disk."
                         : errorNumber == ENOENT ? "Create its folder or choose another path."
                         : errorNumber == EISDIR ? "Give the name of a file."
                                                 : "Choose a path that you can write to.";
    throw Error("Cannot write " + path_ + ": " + describeErrno(errorNumber) + ". " + remedy);
}

void writeFile(const std::string& path, std::string_view bytes) {
    OutputFile file(path);
    file.write(bytes);
    file.publish();
}

std::optional<std::string> readFile(const std::string& path) {
    const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fd) return std::nullopt;
    std::string bytes;
    std::array<char, 16384> buffer{};
    for (;;) {
        const ssize_t size = read(fd.get(), buffer.data(), buffer.size());
        if (size == 0) return bytes;
        if (size < 0 && errno != EINTR) return std::nullopt;
        if (size > 0) bytes.append(buffer.data(), static_cast<std::size_t>(size));
    }
}

} // namespace vramscope
