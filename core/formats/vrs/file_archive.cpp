#include "core/formats/vrs/file_archive.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/formats/vrs/codec.h"
#include "core/store/store.h"

namespace vramscope::vrs {

std::shared_ptr<FileArchive> FileArchive::withOwnCopy() {
    // The copy is not kept in /tmp, which is often in memory.
    auto archive = std::make_shared<FileArchive>(
        UniqueFd(open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)), "its copy in /var/tmp");
    archive->copiedBytes_ = 0;
    return archive;
}

void FileArchive::addChunk(const ChunkHeader& header, std::string_view stored, std::uint64_t offset) {
    std::optional<TableKey> table;
    withTableOf(header, [&table]<class Row>(TableOf<Row>, MemorySpace space) {
        if (TableOf<Row>::kHoldsEvents) table = tableKey<Row>(space);
    });
    if (!table) return;
    if (copiedBytes_) {
        offset = std::exchange(*copiedBytes_, *copiedBytes_ + stored.size());
        if (pwrite(file_.get(), stored.data(), stored.size(), static_cast<off_t>(offset)) !=
            std::ssize(stored))
            return;
    }
    const std::lock_guard lock(mutex_);
    std::vector<Chunk>& chunks = chunks_[*table];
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

bool FileArchive::holds(TableKey table, std::size_t page) const {
    const std::lock_guard lock(mutex_);
    const auto chunks = chunks_.find(table);
    const std::size_t end = (page + 1) * kPageRows;
    return chunks != chunks_.end() && !chunks->second.empty() && chunks->second.back().endRow() >= end &&
           (table != tableKey<Slice>() || running_.lower_bound(end - kPageRows) == running_.lower_bound(end));
}

template <class Row>
void FileArchive::readPage(TableKey table, std::size_t page, Row* rows) const {
    const std::size_t first = page * kPageRows;
    std::vector<Chunk> wanted;
    {
        const std::lock_guard lock(mutex_);
        const std::vector<Chunk>& all = chunks_.at(table);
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
        for (const Row& each : decodeRows<Row>(inflate(stored, header.plainBytes), header.rows)) {
            if (row < kPageRows) rows[row] = each;
            ++row;
        }
    }
    if constexpr (std::is_same_v<Row, Slice>) {
        const std::lock_guard lock(mutex_);
        for (auto late = lateEnds_.lower_bound(first);
             late != lateEnds_.end() && late->first / kPageRows == page; ++late)
            rows[late->first % kPageRows].end.set(late->second);
    }
}

void FileArchive::readInto(TableKey table, std::size_t page, void* rows) const {
    forEachTable([&]<class Row>(TableOf<Row>) {
        if constexpr (TableOf<Row>::kHoldsEvents) {
            if (table.place == TableOf<Row>::kPlace) readPage(table, page, static_cast<Row*>(rows));
        }
    });
}

} // namespace vramscope::vrs
