// What `diagnose` and `whatif` print.
#pragma once

#include "core/analysis/allocator/advice.h"
#include "core/present/findings/verdict.h"

namespace vramscope {

/// Source lines are looked for in `sourceFolder` too.
std::string findingText(const Recording& recording, const Verdict& finding, const std::string& sourceFolder);
std::string diagnosisText(const Recording& recording, const Verdicts& diagnosis,
                          const std::string& sourceFolder);
std::string diagnosisJson(const Recording& recording, const Verdicts& diagnosis);

/// One for each device.
std::string predictionsText(const Recording& recording, const std::vector<Prediction>& predictions);
std::string predictionsJson(const Recording& recording, const std::vector<Prediction>& predictions);
std::string adviceText(const Recording& recording, const std::vector<Advice>& advice);
std::string adviceJson(const Recording& recording, const std::vector<Advice>& advice);

} // namespace vramscope
