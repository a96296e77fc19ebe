#pragma once

#include "core/analysis/findings/finding.h"

namespace vramscope {

struct Diagnosis {
    std::vector<Finding> findings; // The most urgent first. OOMs are in order of time.
    /// What could not be looked for, and how to record it.
    std::vector<std::string> limits;

    /// Every device has a peak, which is no trouble.
    std::size_t troubles() const {
        return std::count_if(findings.begin(), findings.end(),
                             [](const Finding& finding) { return finding.kind != FindingKind::Peak; });
    }
    bool foundNoTrouble() const { return troubles() == 0; }
    std::string allClear() const {
        return limits.empty() ? "No OOM, leak or other trouble was found."
                              : "No trouble was found, as far as the recording shows.";
    }
};

/// `capacity` is the size of each GPU, for a file that does not give it.
Diagnosis diagnose(const Recording& recording, std::optional<std::int64_t> capacity = {});

} // namespace vramscope
