// Opens whatever a user names: a file, a snapshot with its trace, a folder, or an archive.
#pragma once

#include "core/folder/folder.h"

namespace vramscope {

/// One of the two is set. A file of several parts is a folder, and an archive with one recording is that
/// recording.
struct Contents {
    RecordingPtr recording;
    std::shared_ptr<Folder> folder;
};

// All of these throw Cancelled, and Error with the file's name: ForeignFile if it is of some other kind.

Contents openContents(const std::vector<std::string>& paths, const OpenOptions& options, Progress& progress,
                      const Folder::Describe& describe = {});

/// Merges the ranks in a file of several parts. Of several iterations it takes the latest, and says so.
RecordingPtr openRecording(const std::vector<std::string>& paths, const OpenOptions& options,
                           Progress& progress);
RecordingPtr openRecording(const std::string& path);
/// Like openRecording(), but for a file's content in memory.
RecordingPtr readRecording(std::string_view bytes, const std::string& name);

/// Opens ranks of a folder, merged on one time axis.
RecordingPtr openRanks(const std::vector<RankSummary>& ranks, const OpenOptions& options, Progress& progress);

} // namespace vramscope
