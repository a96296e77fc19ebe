#include "app/cli/capture/files.h"

#include <filesystem>

#include "app/cli/terminal/console.h"
#include "core/analysis/query/sampling.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/save.h"
#include "core/formats/vrs/writer.h"
#include "core/report/csv.h"
#include "core/report/html.h"

namespace vramscope::cli {
namespace {

void writeExtra(Extra extra, const Recording& recording, const std::string& path) {
    Progress progress;
    if (extra == Extra::Html) return writeFile(path, htmlReport(recording));
    if (extra == Extra::Kernels)
        return saveCsv(makeTable(recording, TableKind::Kernels, Grouping::ByCall, {recording.range}), path);
    saveAs(extra == Extra::Trace ? SaveFormat::ChromeTrace : SaveFormat::Snapshot, recording, path, progress);
}

} // namespace

void requireFolder(const std::string& folder) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    // Permissions do not tell of a read-only or full disk.
    std::string probe = folder + "/.vramscope-XXXXXX";
    if (!error && !UniqueFd(mkstemp(probe.data()))) error.assign(errno, std::generic_category());
    if (error)
        throw Error("Cannot write to the folder " + folder + ": " + describeErrno(error.value()) +
                    ". Choose one that you can write to.");
    unlink(probe.c_str());
}

std::string saveRecording(const Recording& recording, const std::string& path,
                          std::optional<OutputFile::Time> sparesSince) {
    for (int triesLeft = 2;; --triesLeft) {
        const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
        try {
            requireFolder(folder);
            OutputFile file(path, sparesSince);
            vrs::Writer(file).finish(recording);
            file.publish();
            return file.path();
        } catch (const Error&) {
            // Only a folder that was removed just now is worth another try.
            if (triesLeft == 0 || access(folder.c_str(), F_OK) == 0) throw;
        }
    }
}

std::string remarkOn(const Recording& recording) {
    return ": " + formatDuration(recording.range.duration()) + ", " +
           formatCount(stepsDoneAt(recording), "step") + ", " +
           formatCount(static_cast<std::int64_t>(recording.eventCount()), "event");
}

bool writeExtras(const Recording& recording, std::string path, const std::set<Extra>& extras,
                 Destination& destination) {
    constexpr std::array kSuffixes{"_trace.json.gz", "_memory_snapshot.pickle", "_report.html",
                                   "_kernels.csv"};
    if (path.ends_with(".vrs")) path.erase(path.rfind('.'));
    bool wroteAll = true;
    for (const Extra extra : extras) {
        const std::string target = path + kSuffixes[static_cast<std::size_t>(extra)];
        try {
            writeExtra(extra, recording, target);
            destination.deliver(target);
        } catch (const std::exception& error) {
            say("did not write " + target + ": " + failureText(error));
            wroteAll = false;
        }
    }
    return wroteAll;
}

} // namespace vramscope::cli
