#pragma once

#include "core/formats/io/input.h"

struct archive;

namespace vramscope {

/// Whether it is a tar or zip archive. Checkpoints and office documents, which are zip files too, are not.
bool startsArchive(std::string_view start);

/// Reads an archive's files in their order, as streams. Nothing is written anywhere.
class ArchiveReader {
public:
    struct Member {
        std::string name; // Relative, with no "." or ".." in it.
        bool isLink = false, isEncrypted = false;
    };

    explicit ArchiveReader(Input& input);
    ArchiveReader(const ArchiveReader&) = delete;
    ArchiveReader& operator=(const ArchiveReader&) = delete;

    /// Passes over folders. Nothing at the end. Throws Unreadable, and Cancelled.
    std::optional<Member> next();
    /// Of the current member, until next().
    std::unique_ptr<ByteSource> content();
    /// Whether the fault that was thrown last is the whole archive's, so that no more can be read.
    bool isBroken() const { return isBroken_; }

private:
    class Content;

    std::size_t read(char* target, std::size_t size);
    [[noreturn]] void fail(std::int64_t status);

    Input& input_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
    std::exception_ptr failure_; // Of the input. It cannot be thrown through the library.
    std::uint64_t unpacked_ = 0;
    bool isOpen_ = false, mustDrain_ = false, isBroken_ = false;
};

} // namespace vramscope
