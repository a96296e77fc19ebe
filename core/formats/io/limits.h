// What no real file comes near. Past these a file is refused, before it can use up time or memory.
// docs/opening-files.md lists them.
#pragma once

#include "core/base/text.h"
#include "core/formats/io/unreadable.h"

namespace vramscope::limits {

inline constexpr std::size_t kNesting = 256;
inline constexpr std::size_t kStringBytes = std::size_t{16} << 20;
/// One event of a trace, or all that stands before or after the events.
inline constexpr std::size_t kJsonPartBytes = std::size_t{32} << 20;
/// Memory timelines and CSV files, which are read in one piece.
inline constexpr std::size_t kWholeFileBytes = std::size_t{1} << 30;
/// gzip inside gzip, a pickle inside a page, and so on.
inline constexpr std::size_t kWrappings = 4;
inline constexpr std::uint64_t kUnpackedBytes = std::uint64_t{256} << 30;
/// Beyond kFreelyUnpackedBytes, a file may unpack to only this many times its own size.
inline constexpr std::uint64_t kPackingRatio = 500;
inline constexpr std::uint64_t kFreelyUnpackedBytes = std::uint64_t{256} << 20;

[[noreturn]] inline void refuse(const std::string& excess) {
    throw Unreadable(
        excess +
        ", which is past the limit. No real recording does, so the file is damaged or of another kind.");
}

inline void checkNesting(std::size_t depth) {
    if (depth > kNesting) refuse("nests values more than " + std::to_string(kNesting) + " deep");
}

inline void checkSize(std::uint64_t bytes, std::uint64_t limit, const char* what) {
    if (bytes > limit)
        refuse(std::string("holds ") + what + " of more than " +
               formatBytes(static_cast<std::int64_t>(limit)));
}

} // namespace vramscope::limits
