// CPython describes the two formats in Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
#include "capture/host/threads/line_table.h"

#include <algorithm>
#include <cstdint>

namespace vramscope {
namespace {

/// Pairs of a length in bytes and a change of line.
std::int64_t lineChangeInPairs(std::string_view table, int offset) {
    std::int64_t change = 0;
    for (std::size_t at = 0; at + 1 < table.size() && offset >= 0; at += 2) {
        offset -= static_cast<std::uint8_t>(table[at]);
        if (const auto step = static_cast<std::int8_t>(table[at + 1]); step != INT8_MIN) change += step;
    }
    return change;
}

/// Six bits to a byte, the lowest first, and the sign in the lowest of all.
std::int64_t signedNumberAt(std::string_view bytes) {
    std::int64_t value = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 5); ++i) {
        value |= std::int64_t{bytes[i] & 63} << (6 * i);
        if ((bytes[i] & 64) == 0) break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Only an entry's first byte has the top bit. It holds the entry's form and its number of code units.
std::int64_t lineChangeInLocations(std::string_view table, int offset) {
    constexpr int kSameLine = 10, kTwoLinesOn = 12, kNoLine = 15;
    std::int64_t change = 0;
    for (std::size_t at = 0; at < table.size() && offset >= 0; ++at) {
        if ((table[at] & 128) == 0) continue;
        const int form = table[at] >> 3 & 15;
        offset -= 2 * ((table[at] & 7) + 1);
        if (form < kSameLine || form == kNoLine) continue;
        change += form <= kTwoLinesOn ? form - kSameLine : signedNumberAt(table.substr(at + 1));
    }
    return change;
}

} // namespace

int lineInTable(std::string_view table, int firstLine, int offset, int pythonMinor) {
    const std::int64_t change =
        pythonMinor == 10 ? lineChangeInPairs(table, offset) : lineChangeInLocations(table, offset);
    return static_cast<int>(std::clamp<std::int64_t>(firstLine + change, 0, INT32_MAX));
}

} // namespace vramscope
