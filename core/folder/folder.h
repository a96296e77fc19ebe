// Reads all the files of a run, several at a time, and keeps only a summary of each. An archive, or a trace
// of several processes, is a folder of its parts.
#pragma once

#include <filesystem>
#include <functional>

#include "core/analysis/compare/ranks.h"
#include "core/analysis/hangs/job_hang.h"
#include "core/formats/open.h"

namespace vramscope {

class Folder {
public:
    struct File {
        std::string path;
        std::string source; // The file on disk, which `path` may be a part of.
        std::uintmax_t size = 0;
        std::filesystem::file_time_type modified;
        std::optional<RankSummary> summary;
        std::shared_ptr<const Standing> standing;
        bool hasRank = false, isSnapshot = false, isCutShort = false;
        std::string problem; // If it could not be read.
        bool isForeign = false;
        std::vector<std::string> warnings;
        std::string description; // What the caller made of its recording.
    };

    using Describe = std::function<std::string(const std::string& path, const Recording&)>;

    explicit Folder(std::string path) : path_(std::move(path)) {}

    /// Reads the files that are new or have changed, as a half-written one will. Returns whether any had. A
    /// bad file does not stop the rest. `describe` runs on several threads. Throws only Cancelled.
    bool refresh(const OpenOptions& options, Progress& progress, const Describe& describe = {});
    /// For a folder that is a file, in place of refresh(): add each of its parts, and then sort them.
    void add(const Part& part, const Describe& describe);
    void sort();

    const std::string& path() const { return path_; }
    /// Whether it is a directory, to which files may be added.
    bool isDirectory() const;
    /// In order of their paths.
    const std::vector<File>& files() const { return files_; }
    /// A sentence for each file that could not be read, or only in part.
    std::vector<std::string> problems() const;
    /// The earliest first.
    std::vector<Iteration> iterations() const;
    /// For each job in the folder, each rank's latest standing. Dumps of one rank in two folders are of two
    /// jobs.
    std::vector<std::vector<const Standing*>> standings() const;

private:
    std::string path_;
    std::vector<File> files_;
};

} // namespace vramscope
