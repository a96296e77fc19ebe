#pragma once

#include "core/base/progress.h"
#include "core/store/recording.h"

namespace vramscope {

enum class SaveFormat { Native, ChromeTrace, Snapshot };

/// By the end of the name: .vrs, .json[.gz], or .pickle[.gz] and .pkl[.gz].
std::optional<SaveFormat> saveFormatOf(std::string_view path);

/// Replaces the file whole or not at all. Returns what the user should know about the result.
/// Throws Error and Cancelled.
std::vector<std::string> saveAs(SaveFormat format, const Recording& recording, const std::string& path,
                                Progress& progress);

} // namespace vramscope
