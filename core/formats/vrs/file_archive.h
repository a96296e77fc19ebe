#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/base/file.h"
#include "core/formats/vrs/layout.h"
#include "core/store/archive.h"

namespace vramscope::vrs {

/// Reads pages back from a .vrs file, whose writer or reader tells it where each chunk is.
class FileArchive : public Archive {
public:
    /// `file` must stay as it is, but may be renamed or deleted. `path` is for messages.
    FileArchive(UniqueFd file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}
    /// For a pipe or a device, which cannot be read back: keeps the chunks in a nameless file too.
    static std::shared_ptr<FileArchive> withOwnCopy();

    void addChunk(const ChunkHeader& header, std::string_view stored, std::uint64_t offset);
    /// Notes a slice that has no end yet. Must be called before the slice's chunk is added.
    void addRunning(SliceId slice);
    void addEnd(const SliceEnd& end);

    bool holds(TableKey table, std::size_t page) const override;

protected:
    void readInto(TableKey table, std::size_t page, void* rows) const override;

private:
    struct Chunk {
        ChunkHeader header;
        std::uint64_t offset; // Of its stored bytes.

        std::size_t endRow() const { return header.firstRow + header.rows; }
    };

    template <class Row>
    void readPage(TableKey table, std::size_t page, Row* rows) const;

    UniqueFd file_;
    std::string path_;
    std::optional<std::uint64_t> copiedBytes_;
    mutable std::mutex mutex_;
    std::map<TableKey, std::vector<Chunk>> chunks_;
    std::set<std::size_t> running_;
    std::map<std::size_t, Timestamp> lateEnds_;
};

} // namespace vramscope::vrs
