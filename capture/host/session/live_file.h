#pragma once

#include <mutex>

#include "core/formats/vrs/writer.h"

namespace vramscope {

/// The file that a capture is written to as it runs. A failure is remembered and not thrown, because the
/// capture goes on in memory.
class LiveFile {
public:
    /// Throws Error if `path` cannot be written. A file that is there stays until the first append().
    explicit LiveFile(const std::string& path, std::optional<OutputFile::Time> sparesSince = {});

    /// For reading old events back.
    std::shared_ptr<const Archive> archive() const { return archive_; }

    /// Under a budget it writes ever more seldom, unless someone `isReading`, since each write takes room.
    void append(const Recording& recording, bool isReading = false);
    void close(const Recording& recording);

    /// May be called only after close(). If the move fails, the file stays where it is.
    void moveTo(const std::string& path);

    /// The path differs from the one asked for if another recorder has taken that.
    std::string path() const;
    /// After close(): whether what is at path() is our own writing, whole or not.
    bool ownsPath() const;
    std::size_t bytes() const;
    /// Why the file is incomplete, or nothing.
    std::string problem() const;

private:
    void write(const Recording& recording, bool isLast);

    OutputFile file_;
    std::shared_ptr<vrs::FileArchive> archive_;
    vrs::Writer writer_;
    bool isOurs_ = true;
    Timestamp nextWrite_ = 0;
    std::size_t urgentRows_ = 0;
    mutable std::mutex mutex_; // For what follows, which other threads ask for.
    std::size_t bytes_ = 0;
    std::string path_, problem_;
};

} // namespace vramscope
