#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

namespace vramscope {

/// A file that asks for a window by being made or touched. It stays, so that every machine's recorder sees
/// it.
class TriggerFile {
public:
    explicit TriggerFile(std::string path);

    /// True once for each change. Cheap enough to ask all the time.
    bool hasFired();
    /// The first step of the latest change's window: that of whichever recorder proposed one first.
    std::int64_t agreeOn(std::int64_t proposal) const;

private:
    using Time = std::optional<std::filesystem::file_time_type>;

    Time modified() const;

    std::string path_;
    Time seen_, fired_;
    std::chrono::steady_clock::time_point nextLook_;
};

} // namespace vramscope
