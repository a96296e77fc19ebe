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

/// The start of `text`, for as far as a message can reach. `before` is its first line up to there. The lines
/// of other writers are left out, and so is each line's prefix.
std::string gatherMessage(std::string_view before, std::string_view text);

} // namespace vramscope::messages
