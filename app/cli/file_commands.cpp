#include <filesystem>
#include <iostream>

#include "app/cli/commands.h"
#include "core/base/text.h"
#include "core/formats/open.h"
#include "core/report/html.h"
#include "core/report/summary.h"

namespace vramscope::cli {
namespace {

/// One bad file does not stop the rest.
int summariseFolder(const std::string& folder, std::size_t topRows, bool asJson) {
    const std::vector<std::string> paths = findRecordings(folder);
    if (paths.empty())
        throw Error(folder + " holds no .vrs files. Name a recording, or the folder that it is in.");
    FolderSummaryJson json;
    int status = kDone;
    for (const std::string& path : paths) {
        try {
            const RecordingPtr recording = openRecording(path);
            if (asJson) {
                json.add(path, *recording);
            } else {
                std::cout << "== " << printable(path) << '\n'
                          << summaryText(*recording, topRows) << std::endl;
                sayWarnings(*recording);
            }
        } catch (const Error& error) {
            say(error.what());
            status = kFailed;
        }
    }
    if (asJson) std::cout << json.finish();
    return status;
}

} // namespace

int summary(const std::string& path, std::size_t topRows, bool asJson) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) return summariseFolder(path, topRows, asJson);
    const RecordingPtr recording = openRecording(path);
    std::cout << (asJson ? summaryJson(*recording) : summaryText(*recording, topRows)) << std::flush;
    if (!asJson) sayWarnings(*recording);
    return kDone;
}

int report(const std::string& path, const std::string& output) {
    std::error_code ignored;
    if (std::filesystem::equivalent(path, output, ignored))
        throw Error(output + " is the recording itself. Choose another name.");
    if (output.ends_with(".png")) {
        setenv("QT_QPA_PLATFORM", "offscreen", 1);
        runWindowProgram({"--export-png", output, "--", path});
    }
    const RecordingPtr recording = openRecording(path);
    writeFile(output, htmlReport(*recording));
    sayWarnings(*recording);
    say("wrote " + output);
    return kDone;
}

} // namespace vramscope::cli
