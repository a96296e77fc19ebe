#pragma once

#include "core/formats/vrs/file_archive.h"
#include "core/formats/vrs/salvage.h"

namespace vramscope::vrs {

/// Adds each chunk's rows to a store that starts empty.
class ChunkLoader {
public:
    /// `archive` may be null.
    ChunkLoader(Store& store, FileArchive* archive) : store_(store), archive_(archive) {}

    /// For a chunk whose checksum matches, with its stored bytes at `offset`. Throws InvalidRow.
    void load(const ChunkHeader& header, std::string_view stored, std::uint64_t offset = 0);
    /// Begins to salvage, if it has not.
    Salvage& salvage();

private:
    template <class Row>
    void take(MemorySpace space, std::uint64_t firstRow, std::vector<Row> rows);

    Store& store_;
    FileArchive* archive_;
    std::optional<Salvage> salvage_;
};

} // namespace vramscope::vrs
