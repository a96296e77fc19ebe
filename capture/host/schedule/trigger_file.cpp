#include "capture/host/schedule/trigger_file.h"

#include <charconv>
#include <utility>

namespace vramscope {

namespace fs = std::filesystem;

TriggerFile::TriggerFile(std::string path) : path_(std::move(path)), seen_(modified()), fired_(seen_) {}

TriggerFile::Time TriggerFile::modified() const {
    std::error_code error;
    const fs::file_time_type time = fs::last_write_time(path_, error);
    return error ? std::nullopt : Time(time);
}

bool TriggerFile::hasFired() {
    const auto now = std::chrono::steady_clock::now();
    if (now < nextLook_) return false;
    nextLook_ = now + std::chrono::milliseconds(100);
    // Making a file and writing to it are one change.
    const Time time = modified();
    if (std::exchange(seen_, time) != time) return false;
    return std::exchange(fired_, time) != time && time;
}

// Recorders agree through a link, because a link is made whole or not at all, and only once, on NFS too.
std::int64_t TriggerFile::agreeOn(std::int64_t proposal) const {
    if (!fired_) return proposal; // The file has been removed since.
    const auto stamp = std::chrono::file_clock::to_sys(*fired_).time_since_epoch().count();
    const fs::path file(path_);
    const fs::path link = file.parent_path() / ("." + file.filename().string() + "." + std::to_string(stamp));
    std::error_code ignored;
    fs::create_symlink(std::to_string(proposal), link, ignored);
    const std::string agreed = fs::read_symlink(link, ignored);
    std::from_chars(agreed.data(), agreed.data() + agreed.size(), proposal);
    return proposal;
}

} // namespace vramscope
