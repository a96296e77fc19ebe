// Turns files into recordings, through their importers.
#pragma once

#include <functional>

#include "core/formats/io/unreadable.h"
#include "core/formats/open_options.h"
#include "core/formats/unwrap.h"

namespace vramscope {

/// Runs `work`, and starts the text of what it throws with `name`.
void naming(const std::string& name, const std::function<void()>& work);

/// For one file, or for a snapshot and a trace of one run. Its functions throw Unreadable, and ForeignFile
/// with what a file seems to be.
class Opener {
public:
    Opener(const OpenOptions& options, Progress& progress) : options_(options), progress_(progress) {}

    /// `isOnDisk` says that `name` is a path by which the file can be read again.
    void read(Unwrapped& file, const std::string& name, bool isOnDisk);
    /// The names of the processes in a file that has several.
    const std::vector<std::string>& processes() const { return processes_; }
    /// Whether the files read so far can be, or become, a snapshot and a trace of one process.
    bool canJoin() const;

    /// Use one of these. `name` is the recording's title.
    RecordingPtr finish(const std::string& name);
    /// Several threads may call this at once, each for another process.
    RecordingPtr finishProcess(std::size_t place, const std::string& name, Progress& progress);

private:
    struct Drafted {
        const Importer* importer;
        std::unique_ptr<Draft> draft;
    };

    Drafted runImporter(Unwrapped& file, Reading& reading);
    void setFormat(const Importer& importer);
    RecordingPtr publish(RecordingBuilder& builder, const std::string& name) const;

    OpenOptions options_;
    Progress& progress_;
    RecordingBuilder builder_;
    std::vector<Drafted> drafts_;
    std::vector<std::string> processes_;
};

} // namespace vramscope
