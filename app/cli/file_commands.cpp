#include <csignal>
#include <filesystem>
#include <iostream>

#include "app/cli/capture/destination.h"
#include "app/cli/commands.h"
#include "app/cli/folders.h"
#include "app/cli/terminal/progress_line.h"
#include "capture/host/remote/s3.h"
#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/text.h"
#include "core/formats/save.h"
#include "core/present/words/labels.h"
#include "core/report/calls_json.h"
#include "core/report/csv.h"
#include "core/report/folder_report.h"
#include "core/report/html.h"
#include "core/report/sql/export.h"
#include "core/report/summary.h"

namespace vramscope::cli {
namespace {

/// By default the signal would end us, with half a file left.
void letSizeLimitFailWrites() {
    std::signal(SIGXFSZ, [](int) {});
}

void refuseToOverwrite(const Source& source, const std::string& output) {
    for (const std::string& path : source.paths) {
        if (std::error_code ignored; std::filesystem::equivalent(fileOfPath(path), output, ignored))
            throw Error(output + " is the recording itself. Choose another name.");
    }
}

/// Finds the device that --device names. Gives nothing if that option is empty.
std::optional<MemorySpace> deviceNamed(const Recording& recording, const std::string& label) {
    if (label.empty()) return std::nullopt;
    std::vector<std::string> labels;
    for (const auto& [space, memory] : recording.memory) {
        if (labels.emplace_back(spaceKey(space)) == label || spaceLabel(recording, space) == label)
            return space;
    }
    throw Error("The recording has no memory on " + label +
                (labels.empty() ? "." : ". Choose from " + joined(labels, ", ") + "."));
}

/// Returns notes for the user.
std::vector<std::string> writeTable(const Recording& recording, const CsvChoice& csv,
                                    const std::string& output) {
    const TableKind kind = csv.table.value_or(leadingTable(recording));
    const Scope scope{recording.range, deviceNamed(recording, csv.device)};
    const Table table = makeTable(recording, kind,
                                  csv.byCall    ? Grouping::ByCall
                                  : csv.byShape ? Grouping::ByShape
                                                : Grouping::ByName,
                                  scope);
    saveCsv(table, output);
    if (table.rows.empty()) return {"The table is empty. " + table.whyEmpty};
    if ((kind == TableKind::Sites || kind == TableKind::Owners) && !scope.space &&
        recording.memory.size() > 1)
        return {"The table is that of " + spaceKey(mainSpace(recording).value_or(kCpu)) +
                ". --device chooses another."};
    return {};
}

void reportFolder(const Folder& folder, const std::string& output) {
    for (const std::string& problem : folder.problems()) note(problem);
    if (folder.iterations().empty()) throw emptyFolder(folder);
    writeFile(output, folderHtml(folder));
}

int deliver(Destination& destination) {
    destination.deliver(destination.localPath());
    return destination.finish() ? kDone : kFailed;
}

/// One bad file does not stop the rest, and files of other kinds are passed over.
int summariseFolder(const Folder& folder, std::size_t topRows, bool asJson) {
    const int status = sayProblems(folder, [asJson](const Folder::File& file) {
        if (asJson) return;
        std::cout << file.description << std::flush;
        for (const std::string& warning : file.warnings) note(warning);
    });
    std::cout << (asJson ? folderJson(folder) : ranksText(folder, topRows));
    return status;
}

} // namespace

RecordingPtr open(const Source& source) {
    const std::vector<std::string> paths = s3::localCopies(source.paths);
    return openRecording(paths, source.options, ProgressLine(source.paths.back()).progress());
}

Contents openContents(const Source& source, const Folder::Describe& describe) {
    const std::vector<std::string> paths = s3::localCopies(source.paths);
    return vramscope::openContents(paths, source.options, ProgressLine(source.paths.back()).progress(),
                                   describe);
}

int calls(const Source& source, const std::string& device) {
    const RecordingPtr recording = open(source);
    std::cout << callsJson(*recording, deviceNamed(*recording, device));
    return kDone;
}

int summary(const Source& source, std::size_t topRows, bool asJson, bool merges) {
    const auto describe = [=](const std::string& path, const Recording& recording) {
        return asJson ? runJson(path, recording)
                      : "== " + printable(path) + "\n" + summaryText(recording, topRows, true) + "\n";
    };
    const auto [recording, folder] = merges ? Contents{open(source)} : openContents(source, describe);
    if (folder) return summariseFolder(*folder, topRows, asJson);
    std::cout << (asJson ? summaryJson(*recording) : summaryText(*recording, topRows)) << std::flush;
    if (!asJson) sayWarnings(*recording);
    return kDone;
}

int report(const Source& named, const std::string& target, const std::string& earlierRun) {
    letSizeLimitFailWrites();
    refuseToOverwrite(named, target);
    refuseToOverwrite({{earlierRun}}, target);
    if (target.ends_with(".png")) {
        if (isFolder(named))
            throw Error("A folder's report is a page. End its name in .html, or name one file.");
        if (s3::isUrl(target))
            throw Error("A picture cannot be written to S3. Write it here, or end its name in .html.");
        setenv("QT_QPA_PLATFORM", "offscreen", 1);
        std::vector<std::string> arguments{"--export-png", target, "--compare", earlierRun, "--"};
        arguments.insert(arguments.end(), named.paths.begin(), named.paths.end());
        runWindowProgram(arguments);
    }
    Destination destination(target);
    const auto [recording, folder] = earlierRun.empty() ? openContents(named) : Contents{open(named)};
    if (folder) {
        reportFolder(*folder, destination.localPath());
    } else {
        writeFile(destination.localPath(),
                  htmlReport(*recording, earlierRun.empty() ? nullptr : open({{earlierRun}}).get()));
        sayWarnings(*recording);
    }
    return deliver(destination);
}

int convert(const Source& source, const std::string& target, const CsvChoice& csv) {
    letSizeLimitFailWrites();
    refuseToOverwrite(source, target);
    Destination destination(target);
    const std::string& output = destination.localPath();
    const RecordingPtr recording = open(source);
    std::vector<std::string> notes;
    if (const auto format = saveFormatOf(output)) {
        notes = saveAs(*format, *recording, output, ProgressLine(output).progress());
    } else if (output.ends_with(".sqlite")) {
        sql::save(*recording, output, ProgressLine(output).progress());
    } else {
        notes = writeTable(*recording, csv, output);
    }
    sayWarnings(*recording);
    for (const std::string& remark : notes) note(remark);
    return deliver(destination);
}

} // namespace vramscope::cli
