#pragma once

#include "core/base/file.h"
#include "core/base/progress.h"
#include "core/formats/vrs/layout.h"
#include "core/store/recording.h"

namespace vramscope::vrs {

/// Writes a recording as it grows. After each append() the file opens, even if we are killed.
/// Every function throws Error if the file cannot be written.
class Writer {
public:
    explicit Writer(OutputFile& file, Progress* progress = nullptr);

    /// Writes what `recording` has gained since the last call.
    void append(const Recording& recording);
    /// Marks the file as complete.
    void close();

private:
    void writeChunk(ChunkType type, std::string_view plain, std::size_t rows = 0, std::size_t firstRow = 0,
                    int device = 0);
    template <class RowAt>
    void writeRows(ChunkType type, std::size_t first, std::size_t last, const RowAt& rowAt, int device = 0);
    template <class Row>
    void writeNewRows(ChunkType type, const Column<Row>& table, int device = 0);
    void writeStrings(const Column<std::string>& strings);
    void writeSlices(const Recording& recording);

    OutputFile& file_;
    Progress* progress_;
    std::optional<Metadata> metadata_;
    std::map<std::pair<ChunkType, int>, std::size_t> rowsWritten_;
    std::vector<SliceId> running_;
};

/// Replaces the file whole or not at all.
void save(const Recording& recording, const std::string& path, Progress* progress = nullptr);

} // namespace vramscope::vrs
