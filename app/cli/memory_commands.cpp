#include <filesystem>
#include <iostream>

#include "app/cli/commands.h"
#include "core/analysis/overview.h"
#include "core/report/diagnosis.h"

namespace vramscope::cli {
namespace {

/// Throws Error if there is none.
std::vector<int> replayableDevices(const Recording& recording, const Source& source) {
    std::vector<int> devices;
    for (const auto& [device, memory] : recording.memory) {
        if (whyNoReplay(recording, device).empty()) devices.push_back(device);
    }
    if (devices.empty())
        throw Error("Cannot replay " + source.paths[0] + ". " +
                    whyNoReplay(recording, mainDevice(recording)));
    return devices;
}

} // namespace

int diagnose(const Source& source, std::optional<std::int64_t> capacity, bool asJson) {
    const RecordingPtr recording = open(source);
    const Diagnosis diagnosis = vramscope::diagnose(*recording, capacity);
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
    for (const int device : replayableDevices(*recording, source)) {
        const WhatIf replay(*recording, device);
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
    for (const Finding& finding : vramscope::diagnose(*recording).findings) {
        if (finding.cause == OomCause::Leak)
            say("note: a leak filled the device, so any setting only delays the error. " + finding.message);
    }
    return kDone;
}

} // namespace vramscope::cli
