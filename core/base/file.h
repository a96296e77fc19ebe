#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace vramscope {

class UniqueFd {
public:
    UniqueFd() = default;
    explicit UniqueFd(int fd) : fd_(fd) {}
    UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    UniqueFd& operator=(UniqueFd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~UniqueFd();

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

inline constexpr const char* kStandardOutput = "/dev/stdout";

/// Writes under a temporary name, so that a file already at `path` survives until publish().
class OutputFile {
public:
    using Time = std::chrono::system_clock::time_point;

    /// Throws Error if `path` cannot be written. With `sparesSince`, it will not replace a file that another
    /// OutputFile has open or that has changed since then, and takes the next free name, such as out_2.vrs.
    explicit OutputFile(std::string path, std::optional<Time> sparesSince = {});
    OutputFile(OutputFile&& other) noexcept;
    OutputFile& operator=(OutputFile&&) = delete;
    ~OutputFile();

    /// The path may change at publish(), if the file has to take the next free name.
    const std::string& path() const { return path_; }
    std::size_t size() const { return size_; }
    void write(std::string_view bytes);
    /// For a library that must open the file by itself, before publish(). Empty for a device or pipe.
    const std::string& temporaryPath() const { return temporary_; }
    /// For reading what is written. None for a device or pipe.
    UniqueFd reader() const;
    /// Gives the file its name. Writing may go on afterwards.
    void publish();
    /// Gives a published file another name.
    void moveTo(const std::string& path);
    /// Whether a published file still has its name, which a removed folder or another writer can take from
    /// it.
    bool isInPlace() const;

private:
    bool renameUnlessSpared(const std::string& from, const std::string& to) const;
    void takeName(const std::string& from, std::string path, std::string target);
    [[noreturn]] void fail(int errorNumber) const;

    std::string path_;
    std::string target_;    // `path_` with links followed.
    std::string temporary_; // Empty once published, and for a device or pipe.
    UniqueFd fd_;
    std::size_t size_ = 0;
    std::optional<Time> sparesSince_;
};

/// Replaces the file whole or not at all.
void writeFile(const std::string& path, std::string_view bytes);
/// For small files such as those under /proc.
std::optional<std::string> readFile(const std::string& path);

} // namespace vramscope
