// What no real file comes near. Past these a file is refused, before it can use up time or memory.
// docs/opening-files.md lists them.
#pragma once

#include "core/base/text.h"
#include "core/formats/io/input.h"
#include "core/formats/io/unreadable.h"

namespace vramscope::limits {

inline constexpr std::size_t kNesting = 256;
inline constexpr std::size_t kStringBytes = std::size_t{16} << 20;
/// One event of a trace, or all that stands before or after the events.
inline constexpr std::size_t kJsonPartBytes = std::size_t{32} << 20;
/// Memory timelines, CSV files and flight recorder dumps in JSON, which are read in one piece.
inline constexpr std::size_t kWholeFileBytes = std::size_t{1} << 30;
/// gzip inside gzip, a pickle inside a page, and so on.
inline constexpr std::size_t kWrappings = 4;
inline constexpr std::uint64_t kUnpackedBytes = std::uint64_t{256} << 30;
/// Beyond kFreelyUnpackedBytes, a file may unpack to only this many times its own size.
inline constexpr std::uint64_t kPackingRatio = 500;
inline constexpr std::uint64_t kFreelyUnpackedBytes = std::uint64_t{256} << 20;
/// Beyond kFreelyHeldBytes, what a reader has gathered may take only this many times the bytes that it has
/// read of the file. Real events differ too much to pack that well.
inline constexpr std::uint64_t kHoldingRatio = 100;
inline constexpr std::uint64_t kFreelyHeldBytes = std::uint64_t{96} << 20;
/// Of an archive: those that are named like recordings.
inline constexpr std::size_t kMembers = 100'000;
/// In one trace or log.
inline constexpr std::size_t kProcesses = 4096;
/// Of the messages and tables in a log.
inline constexpr std::size_t kReports = 100'000;

class Exceeded : public Unreadable {
public:
    using Unreadable::Unreadable;
};

[[noreturn, gnu::noinline]] inline void refuse(const std::string& excess) {
    throw Exceeded(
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

/// `bytes` have come out of `packed` so far.
inline void checkUnpacked(std::uint64_t bytes, const Input& packed) {
    checkSize(bytes, kUnpackedBytes, "packed data");
    if (bytes > std::max(kFreelyUnpackedBytes, kPackingRatio * packed.fileBytes()))
        refuse("unpacks to more than " + std::to_string(kPackingRatio) + " times its size");
}

/// A reader has gathered `bytes` from `input` so far.
inline void checkHeld(std::uint64_t bytes, const Input& input) {
    if (bytes > kFreelyHeldBytes + kHoldingRatio * input.fileBytes())
        refuse("would take more than " + std::to_string(kHoldingRatio) + " times its size in memory");
}

inline void checkCount(std::size_t count, std::size_t limit, const char* what) {
    if (count > limit)
        refuse("holds more than " + formatCount(static_cast<std::int64_t>(limit)) + " " + what);
}

} // namespace vramscope::limits
