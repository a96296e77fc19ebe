#include "core/formats/vrs/file_archive.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/formats/vrs/codec.h"
#include "core/store/store.h"

namespace vramscope::vrs {
namespace {

constexpr std::array kChunkOfTable{ChunkType::Slices, ChunkType::GpuWork, ChunkType::Memory};

} // namespace

std::shared_ptr<FileArchive> FileArchive::withOwnCopy() {
    // Not /tmp, which is often memory.
    auto archive = std::make_shared<FileArchive>(
        UniqueFd(open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)), "its copy in /var/tmp");
    archive->copiedBytes_ = 0;
    return archive;
}

void FileArchive::addChunk(const ChunkHeader& header, std::string_view stored, std::uint64_t offset) {
    if (std::find(kChunkOfTable.begin(), kChunkOfTable.end(), header.type) == kChunkOfTable.end()) return;
    if (copiedBytes_) {
        offset = std::exchange(*copiedBytes_, *copiedBytes_ + stored.size());
        if (pwrite(file_.get(), stored.data(), stored.size(), static_cast<off_t>(offset)) !=
            std::ssize(stored))
            return;
    }
    const std::lock_guard lock(mutex_);
    std::vector<Chunk>& chunks = chunks_[{header.type, header.type == ChunkType::Memory ? header.device : 0}];
    // After a chunk that is missing, the rows stay in memory.
    if (header.rows > 0 && header.firstRow == (chunks.empty() ? 0 : chunks.back().endRow()))
        chunks.push_back({header, offset});
}

void FileArchive::addRunning(SliceId slice) {
    const std::lock_guard lock(mutex_);
    running_.insert(slice.index());
}

void FileArchive::addEnd(const SliceEnd& end) {
    const std::lock_guard lock(mutex_);
    running_.erase(end.slice.index());
    lateEnds_[end.slice.index()] = end.end;
}

bool FileArchive::holds(PagedTable table, int device, std::size_t page) const {
    const std::lock_guard lock(mutex_);
    const auto chunks = chunks_.find({kChunkOfTable[static_cast<std::size_t>(table)], device});
    const std::size_t end = (page + 1) * kPageRows;
    return chunks != chunks_.end() && !chunks->second.empty() && chunks->second.back().endRow() >= end &&
           (table != PagedTable::Slices ||
            running_.lower_bound(end - kPageRows) == running_.lower_bound(end));
}

template <class Stored, class Take>
void FileArchive::forEachRow(ChunkType type, int device, std::size_t page, const Take& take) const {
    const std::size_t first = page * kPageRows;
    std::vector<Chunk> wanted;
    {
        const std::lock_guard lock(mutex_);
        const std::vector<Chunk>& all = chunks_.at({type, device});
        for (auto chunk = std::partition_point(all.begin(), all.end(),
                                               [first](const Chunk& each) { return each.endRow() <= first; });
             chunk != all.end() && chunk->header.firstRow < first + kPageRows; ++chunk)
            wanted.push_back(*chunk);
    }
    for (const auto& [header, offset] : wanted) {
        std::string stored(header.storedBytes, '\0');
        // The same checksum as before means the same rows, which the store has checked.
        if (pread(file_.get(), stored.data(), stored.size(), static_cast<off_t>(offset)) !=
                std::ssize(stored) ||
            checksumOf(header, stored) != header.checksum)
            throw RowsLost("The recording's earlier events cannot be read back, because " + path_ +
                           " was overwritten or its disk failed.");
        std::size_t row = header.firstRow - first; // Wraps, for the rows before the page.
        for (const Stored& each : decodeRows<Stored>(inflate(stored, header.plainBytes), header.rows)) {
            if (row < kPageRows) take(row, each);
            ++row;
        }
    }
}

void FileArchive::read(int device, std::size_t page, std::span<Slice> rows) const {
    forEachRow<StoredSlice>(ChunkType::Slices, device, page, [rows](std::size_t i, const StoredSlice& row) {
        rows[i] = row.slice;
        rows[i].end.set(row.end());
    });
    const std::lock_guard lock(mutex_);
    for (auto late = lateEnds_.lower_bound(page * kPageRows);
         late != lateEnds_.end() && late->first / kPageRows == page; ++late)
        rows[late->first % kPageRows].end.set(late->second);
}

void FileArchive::read(int device, std::size_t page, std::span<GpuWork> rows) const {
    forEachRow<GpuWork>(ChunkType::GpuWork, device, page,
                        [rows](std::size_t i, const GpuWork& row) { rows[i] = row; });
}

void FileArchive::read(int device, std::size_t page, std::span<MemoryEvent> rows) const {
    forEachRow<MemoryEvent>(ChunkType::Memory, device, page,
                            [rows](std::size_t i, const MemoryEvent& row) { rows[i] = row; });
}

} // namespace vramscope::vrs
