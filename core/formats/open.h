// A file holds one recording, or several parts: an archive's members, or a trace's processes. A part has a
// path of its own, such as run.tar.gz/rank3.json or merged.json/TP03, which opens like any other.
#pragma once

#include <functional>

#include "core/base/progress.h"
#include "core/formats/open_options.h"
#include "core/store/recording.h"

namespace vramscope {

struct Part {
    std::string path;
    RecordingPtr recording;   // Null for a member that could not be read,
    std::string problem;      // and then this says why.
    bool isForeign = false;   // It is of some other kind.
    bool hasSiblings = false; // Other recordings are certain to come with it.
};

struct PartRequest {
    /// Is called for one part at a time, in their order.
    std::function<void(Part)> visit;
    /// The paths of the parts that are wanted. All are if there are none.
    std::vector<std::string> only;
    bool opensArchives = true;
};

/// Reads a file in any format that we know, recognised by its content. Throws Cancelled, and Error with the
/// file's name: ForeignFile if it is of some other kind.
void openParts(const std::string& path, const OpenOptions& options, Progress& progress, PartRequest request);
/// The same for a file's content in memory.
void readParts(std::string_view bytes, const std::string& name, const PartRequest& request);

/// A snapshot and a trace of one run, in either order.
RecordingPtr openJoined(const std::vector<std::string>& paths, const OpenOptions& options,
                        Progress& progress);

/// The file that a part's path leads into, or else the path itself.
std::string fileOfPath(const std::string& path);
/// As messages have it.
std::string nameOfPath(const std::string& path);

} // namespace vramscope
