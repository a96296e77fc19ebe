// Where bytes come from: a file, memory, or another input that they are packed into.
#pragma once

#include <optional>

#include "core/base/progress.h"
#include "core/formats/io/input.h"
#include "core/store/notice.h"

namespace vramscope {

/// Reads a file or a pipe, and counts its bytes into `progress`. Throws Error if it cannot be opened.
std::unique_ptr<ByteSource> fileSource(const std::string& path, Progress& progress);
std::unique_ptr<ByteSource> memorySource(std::string_view bytes);

/// What stopped the unpacking before the end of the gzip data.
struct GzipDamage {
    enum Kind { None, CutShort, Corrupt } kind = None;
    std::string cause; // zlib's own words for corrupt data, if it has any.

    /// For a file that could be read all the same.
    std::optional<Notice> notice() const;
    /// For a file that could not be read. Throws Unreadable if there is damage, because that is a likelier
    /// cause than whatever fault the importer saw.
    void refuseIfAny() const;
};

/// Unpacks every member. It ends early at damage, and then says in `damage` what that was.
/// The limit on its size is relative to what was taken from `file`, the outermost input.
std::unique_ptr<ByteSource> gzipSource(Input& packed, const Input& file, GzipDamage& damage);
/// Decodes up to the first character that is not base64.
std::unique_ptr<ByteSource> base64Source(Input& text);
/// Converts to UTF-8. The text must start with its byte-order mark.
std::unique_ptr<ByteSource> utf16Source(Input& text);

} // namespace vramscope
