// Where bytes come from: a file, memory, or another input that they are packed into.
#pragma once

#include "core/base/progress.h"
#include "core/formats/io/input.h"

namespace vramscope {

/// Also a pipe. Counts what it reads into `progress`. Throws Error if it cannot be opened.
std::unique_ptr<ByteSource> fileSource(const std::string& path, Progress& progress);
std::unique_ptr<ByteSource> memorySource(std::string_view bytes);

struct GzipDamage {
    std::string what; // "its gzip data is cut short", or empty.
    bool isCutShort = false;
};

/// Unpacks every member. It ends early at damage, and then says in `damage` what that was.
/// The limit on its size is relative to what was taken from `file`, the outermost input.
std::unique_ptr<ByteSource> gzipSource(Input& packed, const Input& file, GzipDamage& damage);
/// Up to the first character that is not base64.
std::unique_ptr<ByteSource> base64Source(Input& text);
/// As UTF-8. The text must start with its byte-order mark.
std::unique_ptr<ByteSource> utf16Source(Input& text);

} // namespace vramscope
