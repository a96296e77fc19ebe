#pragma once

#include "core/base/file.h"
#include "core/base/progress.h"
#include "core/formats/vrs/file_archive.h"
#include "core/store/recording.h"

namespace vramscope::vrs {

/// Writes a recording as it grows. After each append() the file opens, even if we are killed.
/// Every function throws Error if the file cannot be written.
class Writer {
public:
    using Sink = std::function<void(std::string_view bytes)>;

    /// `archive` is told of every chunk.
    explicit Writer(Sink sink, Progress* progress = nullptr, FileArchive* archive = nullptr);
    explicit Writer(OutputFile& file, Progress* progress = nullptr, FileArchive* archive = nullptr)
        : Writer([&file](std::string_view bytes) { file.write(bytes); }, progress, archive) {}

    /// Writes what `recording` has gained since the last call.
    void append(const Recording& recording);
    /// Appends what is left, and marks the file as complete.
    void finish(const Recording& recording);

private:
    void writeChunk(ChunkType type, std::string_view plain, std::size_t rows = 0, std::size_t firstRow = 0,
                    std::int32_t space = 0);
    template <class Rows>
    void writeNewRows(const Recording& recording, MemorySpace space, const Rows& rows);
    void noteIfRunning(const Recording& recording, SliceId id, Slice& slice);
    void writeSliceEnds(const Recording& recording);

    Sink sink_;
    Progress* progress_;
    FileArchive* archive_;
    std::uint64_t offset_ = sizeof(FileHeader);
    std::optional<Metadata> metadata_;
    std::map<TableKey, std::size_t> rowsWritten_;
    std::vector<SliceId> running_;
};

/// Replaces the file whole or not at all.
void save(const Recording& recording, const std::string& path, Progress* progress = nullptr);

} // namespace vramscope::vrs
