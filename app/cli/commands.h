// The commands of `vramscope`. Each returns the exit status, or throws Error for status 1.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "app/cli/terminal/console.h"
#include "app/cli/terminal/window_program.h"
#include "core/folder/contents.h"
#include "core/present/tables/tables.h"

namespace vramscope::cli {

/// A file, or a snapshot and a trace of one run.
struct Source {
    std::vector<std::string> paths;
    OpenOptions options;
};

struct CsvChoice {
    std::optional<TableKind> table;
    bool byCall = false, byShape = false;
    std::string device;
    bool operator==(const CsvChoice&) const = default;
};

struct SelftestRequest {
    std::string python = "python3";
    std::vector<std::string> checks; // All if empty.
    std::string keptFolder;
    bool printsJson = false;
};

int calls(const Source& source, const std::string& device);
/// With `merges`, the ranks in one file count as one recording.
int summary(const Source& source, std::size_t topRows, bool asJson, bool merges);
/// `earlierRun` is a file to compare with, or empty.
int report(const Source& source, const std::string& target, const std::string& earlierRun);
/// The table and its grouping are for a CSV file.
int convert(const Source& source, const std::string& target, const CsvChoice& csv);
int diagnose(const Source& source, std::optional<std::int64_t> capacity, bool asJson);
/// With neither settings nor a capacity, it tries the usual settings.
int whatIf(const Source& source, const std::optional<AllocatorSettings>& settings,
           std::optional<std::int64_t> capacity, bool asJson);
int diff(const std::string& before, const std::string& after, std::optional<double> failAbove,
         std::size_t topRows, bool asJson);
int doctor(std::optional<pid_t> pid);
/// Becomes the Python that runs the checks.
[[noreturn]] void selftest(const SelftestRequest& request);

// These open the source, and show the progress if standard error is a terminal.
RecordingPtr open(const Source& source);
Contents openContents(const Source& source, const Folder::Describe& describe = {});

} // namespace vramscope::cli
