// Where bytes come from: a file, memory, or text that they are spelled in.
#pragma once

#include "core/base/progress.h"
#include "core/formats/io/input.h"

namespace vramscope {

/// In place of a path.
inline constexpr std::string_view kStandardInput = "-";

/// Reads a file or a pipe, and counts its bytes into `progress`. Throws Error if it cannot be opened.
std::unique_ptr<ByteSource> fileSource(const std::string& path, Progress& progress);
std::unique_ptr<ByteSource> memorySource(std::string_view bytes);

/// Decodes up to the first character that is not base64.
std::unique_ptr<ByteSource> base64Source(Input& text);
/// Converts to UTF-8. The text must start with its byte-order mark.
std::unique_ptr<ByteSource> utf16Source(Input& text);

} // namespace vramscope
