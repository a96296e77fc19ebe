// The files that a capture leaves.
#pragma once

#include "app/cli/capture/destination.h"
#include "app/cli/capture/request.h"

namespace vramscope::cli {

/// Makes the folder if need be. Throws Error if it cannot be written to.
void requireFolder(const std::string& folder);

/// Makes the folder if it has gone, and spares another recorder's file. Returns the path that it took.
/// Throws Error.
std::string saveRecording(const Recording& recording, const std::string& path,
                          std::optional<OutputFile::Time> sparesSince);

/// ": 412 ms, 2 steps, 1,350 events"
std::string remarkOn(const Recording& recording);

/// Writes the extra files beside the recording at `path`. If one fails, it tells the user and returns false.
bool writeExtras(const Recording& recording, std::string path, const std::set<Extra>& extras,
                 Destination& destination);

} // namespace vramscope::cli
