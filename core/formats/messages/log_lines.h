// What launchers and loggers put before each line of a job's output.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace vramscope::messages {

/// The process that printed a line, as far as its prefix says.
struct Writer {
    enum class Kind : std::uint8_t { Unknown, Pid, Task, LocalRank, Rank };

    Kind kind = Kind::Unknown;
    std::uint32_t number = 0;

    /// "rank 3"
    std::string name() const;
    auto operator<=>(const Writer&) const = default;
};

Writer writerOf(std::string_view line);

/// The text from `start`, a place in its first line, for as far as a message can reach. The lines of other
/// writers are left out, and so is each line's prefix.
std::string messageAt(std::string_view text, std::size_t start);

} // namespace vramscope::messages
