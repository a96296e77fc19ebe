#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// Reads a file in any format that we know, recognised by its content. Throws Error.
RecordingPtr openRecording(const std::string& path);

/// The recordings in a folder and below it, in order of their paths.
std::vector<std::string> findRecordings(const std::string& folder);

} // namespace vramscope
