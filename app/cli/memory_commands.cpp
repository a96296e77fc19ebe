#include <filesystem>
#include <iostream>
#include <set>

#include "app/cli/folders.h"
#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/present/findings/wording.h"
#include "core/present/words/why_missing.h"
#include "core/report/diagnosis.h"
#include "core/report/folder_diagnosis.h"

namespace vramscope::cli {
namespace {

/// The devices whose allocator can be replayed. Throws Error if there is none.
std::vector<MemorySpace> replayableDevices(const Recording& recording, const Source& source) {
    std::vector<MemorySpace> devices;
    for (const auto& [space, memory] : recording.memory) {
        if (!lackOfReplay(recording, space)) devices.push_back(space);
    }
    if (devices.empty())
        throw Error("Cannot replay " + source.paths[0] + ". " +
                    whyMissing(recording, lackOfReplay(recording, mainSpace(recording))));
    return devices;
}

int diagnoseFolder(const Folder& folder, bool asJson) {
    std::set<std::string> warnings;
    const int status = sayProblems(folder, [&](const Folder::File& file) {
        for (const std::string& warning : file.warnings) {
            if (!asJson && warnings.insert(warning).second) note(file.path + ": " + warning);
        }
    });
    std::cout << (asJson ? folderDiagnosisJson(folder) : folderDiagnosisText(folder)) << std::flush;
    return status;
}

} // namespace

int diagnose(const Source& source, std::optional<std::int64_t> capacity, bool asJson) {
    const auto [recording, parts] =
        openContents(source, [capacity](const std::string& path, const Recording& each) {
            return describeForDiagnosis(path, each, capacity);
        });
    if (parts) return diagnoseFolder(*parts, asJson);
    const Verdicts diagnosis = verdictsOn(*recording, capacity);
    const std::string folder = std::filesystem::path(source.paths[0]).parent_path();
    std::cout << (asJson ? diagnosisJson(*recording, diagnosis)
                         : diagnosisText(*recording, diagnosis, folder))
              << std::flush;
    if (!asJson) sayWarnings(*recording);
    return kDone;
}

int whatIf(const Source& source, const std::optional<AllocatorSettings>& settings,
           std::optional<std::int64_t> capacity, bool asJson) {
    const RecordingPtr recording = open(source);
    std::vector<Prediction> predictions;
    std::vector<Advice> advice;
    for (const MemorySpace space : replayableDevices(*recording, source)) {
        const WhatIf replay(*recording, space);
        if (settings || capacity) {
            predictions.push_back(replay.predict({settings.value_or(replay.recordedSettings()), capacity}));
        } else {
            advice.push_back(adviceFrom(replay));
        }
    }
    if (advice.empty()) {
        std::cout << (asJson ? predictionsJson : predictionsText)(*recording, predictions);
    } else {
        std::cout << (asJson ? adviceJson : adviceText)(*recording, advice);
    }
    std::cout << std::flush;
    const Diagnosis diagnosis = vramscope::diagnose(*recording);
    const Wording words(*recording, diagnosis);
    std::set<MemorySpace> leaking;
    for (const AnyFinding& finding : diagnosis.findings) {
        if (const auto* oom = std::get_if<Oom>(&finding);
            oom != nullptr && oom->cause == OomCause::Leak && leaking.insert(oom->space).second)
            note("a leak filled the device, so any setting only delays the error. " +
                 word(words, *oom).message);
    }
    return kDone;
}

} // namespace vramscope::cli
