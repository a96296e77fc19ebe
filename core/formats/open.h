#pragma once

#include "core/base/progress.h"
#include "core/store/recording.h"

namespace vramscope {

struct OpenOptions {
    /// Keeps a trace's unknown metadata, which can hold the job's secrets.
    bool keepsUserMetadata = false;
};

/// Reads a file in any format that we know, recognised by its content, or a snapshot and a trace of one run.
/// Throws Cancelled, and Error with the file's name: ForeignFile if it is of some other kind.
RecordingPtr openRecording(const std::vector<std::string>& paths, const OpenOptions& options,
                           Progress& progress);
RecordingPtr openRecording(const std::string& path);
/// Like openRecording(), but for a file's content in memory.
RecordingPtr readRecording(std::string_view bytes, const std::string& name);

/// The files in a folder and below it that are named like recordings, in order of their paths.
std::vector<std::string> findRecordings(const std::string& folder);

/// The endings of names by which findRecordings() goes.
std::vector<std::string_view> recordingSuffixes();

} // namespace vramscope
