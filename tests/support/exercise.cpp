#include "tests/support/exercise.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/folder/contents.h"
#include "core/formats/save.h"
#include "core/present/views/strips.h"
#include "core/report/html.h"
#include "core/report/summary.h"
#include "core/report/threads.h"

namespace vramscope::testing {
namespace {

std::string saved(SaveFormat format, const Recording& recording) {
    const std::filesystem::path folder =
        std::filesystem::exists("/dev/shm") ? "/dev/shm" : std::filesystem::temp_directory_path();
    const std::string path = folder / ("vramscope-test-" + std::to_string(getpid()));
    Progress progress;
    saveAs(format, recording, path, progress);
    std::string bytes = readFile(path).value_or("");
    std::filesystem::remove(path);
    return bytes;
}

/// All but the first key, which is the format of the file.
std::string numbersOf(const Recording& recording) {
    const std::string summary = summaryJson(recording);
    return summary.substr(summary.find(','));
}

} // namespace

int affordable(int rounds) {
#ifdef VRAMSCOPE_SANITIZED
    rounds /= 4;
#endif
    return rounds;
}

bool exercise(std::string_view bytes) {
    RecordingPtr recording;
    try {
        recording = readRecording(bytes, "test");
    } catch (const Error&) {
        return false;
    }
    htmlReport(*recording);
    threadsJson(*recording);
    stripsOf(*recording, recording->range);
    saved(SaveFormat::ChromeTrace, *recording);
    if (recording->metadata.hasMemory && recording->metadata.hasLifetimes)
        saved(SaveFormat::Snapshot, *recording);
    const std::string before = numbersOf(*recording);
    const std::string after = numbersOf(*readRecording(saved(SaveFormat::Native, *recording), "test"));
    if (before != after) {
        std::cerr << "Saving changed\n" << before << "into\n" << after;
        std::abort();
    }
    return true;
}

std::string refusalOf(std::string_view bytes) {
    try {
        readRecording(bytes, "test");
        return {};
    } catch (const Error& error) {
        return error.what();
    }
}

} // namespace vramscope::testing
