// The layout of a .vrs file, shared by its writer and reader. docs/file-format.md describes it.
// Each table's tag and columns are in its schema, in core/store/tables.
#pragma once

#include <bit>
#include <string_view>

#include "core/store/tables/each_table.h"

namespace vramscope::vrs {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> kMagic{'\x89', 'V', 'R', 'S', '\r', '\n', '\x1A', '\n'};
inline constexpr std::uint16_t kMajorVersion = 1;
inline constexpr std::uint16_t kMinorVersion = 3;
/// Feature bit: the file may hold kinds of row and facts that a reader of version 1.0 would get wrong.
inline constexpr std::uint32_t kRowsOfVersion11 = 1;
/// Feature bit: notices are codes, and spaces may be other than the CPU and CUDA devices. A reader of 1.2
/// would miss both.
inline constexpr std::uint32_t kSpacesAndCodes = 2;
inline constexpr std::uint32_t kKnownFeatures = kRowsOfVersion11 | kSpacesAndCodes;
inline constexpr std::size_t kMaxChunkRows = 1 << 16;
inline constexpr std::size_t kMaxChunkBytes = std::size_t{64} << 20;

struct FileHeader {
    std::array<char, 8> magic = kMagic;
    std::uint16_t major = kMajorVersion;
    std::uint16_t minor = kMinorVersion;
    std::uint32_t requiredFeatures = kKnownFeatures;
};

constexpr std::uint32_t fourLetters(std::string_view name) {
    return static_cast<std::uint32_t>(name[0] | name[1] << 8 | name[2] << 16 | name[3] << 24);
}

/// Those that are not a table's.
enum class ChunkType : std::uint32_t {
    Metadata = fourLetters("META"),
    SliceEnds = fourLetters("SEND"),
    Clock = fourLetters("TIME"),
    Preview = fourLetters("VIEW"),
    End = fourLetters("DONE"),
};

template <class Row>
inline constexpr auto kChunkOf = static_cast<ChunkType>(fourLetters(kTableOf<Row>.tag));

struct ChunkHeader {
    ChunkType type;
    std::uint32_t storedBytes;
    std::uint32_t plainBytes;
    std::uint32_t rows;
    /// Its number in the table. In the End chunk: where the Preview chunk starts, or 0.
    std::uint64_t firstRow;
    std::int32_t space;     // MemorySpace::number(), or 0 for a table that all spaces share.
    std::uint32_t checksum; // CRC-32 of the fields above and the stored bytes.
};
static_assert(sizeof(FileHeader) == 16 && sizeof(ChunkHeader) == 32);

/// Calls `visit(TableOf<Row>(), space)` if the chunk holds rows of a table that we know.
template <class Visit>
void withTableOf(const ChunkHeader& header, const Visit& visit) {
    forEachTable([&]<class Row>(TableOf<Row> table) {
        if (header.type == kChunkOf<Row>)
            visit(table, TableOf<Row>::kIsPerSpace ? MemorySpace::fromNumber(header.space) : MemorySpace());
    });
}

/// For a slice that was still running when it was written.
struct SliceEnd {
    SliceId slice;
    Timestamp end = 0;

    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Need>("slice", row.slice), field<Role::End>("end_ns", row.end));
    }
};

/// How far the recording had got when the chunks before this were written.
struct Clock {
    Timestamp time = 0;

    static void columns(auto& row, auto&& visit) { visit(field<Role::Start>("time_ns", row.time)); }
};

} // namespace vramscope::vrs
