// The layout of a .vrs file, shared by its writer and reader. docs/file-format.md describes it.
// Released files must always open: add columns at the end of a table, and never renumber or reorder.
#pragma once

#include <bit>
#include <string_view>

#include "core/store/rows.h"

namespace vramscope::vrs {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> kMagic{'\x89', 'V', 'R', 'S', '\r', '\n', '\x1A', '\n'};
inline constexpr std::uint16_t kMajorVersion = 1;
inline constexpr std::uint16_t kMinorVersion = 2;
/// Feature bit: the file may hold kinds of row and facts that a reader of version 1.0 would get wrong.
inline constexpr std::uint32_t kRowsOfVersion11 = 1;
inline constexpr std::size_t kMaxChunkRows = 1 << 16;
inline constexpr std::size_t kMaxChunkBytes = std::size_t{64} << 20;

struct FileHeader {
    std::array<char, 8> magic = kMagic;
    std::uint16_t major = kMajorVersion;
    std::uint16_t minor = kMinorVersion;
    std::uint32_t requiredFeatures = kRowsOfVersion11;
};

constexpr std::uint32_t fourLetters(std::string_view name) {
    return static_cast<std::uint32_t>(name[0] | name[1] << 8 | name[2] << 16 | name[3] << 24);
}

enum class ChunkType : std::uint32_t {
    Metadata = fourLetters("META"),
    Strings = fourLetters("STRS"),
    Stacks = fourLetters("STCK"),
    Modules = fourLetters("MODS"),
    Tracks = fourLetters("TRKS"),
    Slices = fourLetters("SLCS"),
    SliceEnds = fourLetters("SEND"),
    GpuWork = fourLetters("GPUW"),
    Memory = fourLetters("MEMS"),
    Usage = fourLetters("USED"),
    Steps = fourLetters("STEP"),
    Phases = fourLetters("PHAS"),
    Gaps = fourLetters("GAPS"),
    Markers = fourLetters("MARK"),
    Clock = fourLetters("TIME"),
    Preview = fourLetters("VIEW"),
    End = fourLetters("DONE"),
};

struct ChunkHeader {
    ChunkType type;
    std::uint32_t storedBytes;
    std::uint32_t plainBytes;
    std::uint32_t rows;
    /// Its number in the table. In the End chunk: where the Preview chunk starts, or 0.
    std::uint64_t firstRow;
    std::int32_t device;
    std::uint32_t checksum; // CRC-32 of the fields above and the stored bytes.
};
static_assert(sizeof(FileHeader) == 16 && sizeof(ChunkHeader) == 32);

/// A slice as stored. `duration` is kUnknown if it was still running, and a SliceEnd follows later.
struct StoredSlice {
    Slice slice;
    Duration duration = kUnknown;

    Timestamp end() const {
        return duration == kUnknown ? kNever : slice.start + std::min(duration, kNever / 4);
    }
};

struct SliceEnd {
    SliceId slice;
    Timestamp end = 0;
};

/// How far the recording had got when the chunks before this were written.
struct Clock {
    Timestamp time = 0;
};

// Each columns() calls `visit` with the row's fields in their order in the file.

void columns(StackNode& row, auto&& visit) {
    visit(row.parent, row.file, row.function, row.line);
}
void columns(Module& row, auto&& visit) {
    visit(row.id, row.className, row.path, row.rootClassName);
}
void columns(Track& row, auto&& visit) {
    visit(row.kind, row.name, row.device, row.number);
}
void columns(StoredSlice& row, auto&& visit) {
    Slice& slice = row.slice;
    visit(slice.start, row.duration, slice.kind, slice.name, slice.track, slice.lane, slice.parent,
          slice.moduleCall, slice.module, slice.forward, slice.stack, slice.inputs);
}
void columns(SliceEnd& row, auto&& visit) {
    visit(row.slice, row.end);
}
void columns(GpuWork& row, auto&& visit) {
    visit(row.start, row.end, row.launched, row.kind, row.name, row.track, row.lane, row.op, row.stack,
          row.bytes, row.grid[0], row.grid[1], row.grid[2], row.block[0], row.block[1], row.block[2],
          row.graph, row.registers, row.sharedMemory, row.occupancy);
}
void columns(MemoryEvent& row, auto&& visit) {
    visit(row.time, row.action, row.address, row.size, row.requested, row.stream, row.stack, row.op,
          row.origin, row.totals.allocated, row.totals.active, row.totals.reserved, row.totals.requested,
          row.category, row.pool);
}
void columns(DeviceUsage& row, auto&& visit) {
    visit(row.time, row.used);
}
void columns(Step& row, auto&& visit) {
    visit(row.range.start, row.range.end, row.kind, row.isWhole);
}
void columns(Phase& row, auto&& visit) {
    visit(row.range.start, row.range.end, row.kind);
}
void columns(Gap& row, auto&& visit) {
    visit(row.range.start, row.range.end, row.events);
}
void columns(Marker& row, auto&& visit) {
    visit(row.time, row.name);
}
void columns(Clock& row, auto&& visit) {
    visit(row.time);
}

} // namespace vramscope::vrs
