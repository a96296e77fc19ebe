#pragma once

#include "core/base/json.h"
#include "core/present/findings/verdict.h"

namespace vramscope {

/// For `diagnose --json` and the HTML page. The keys are a public interface.
Json findingJson(const Recording& recording, const Verdict& finding);
/// All that `diagnose --json` prints.
Json diagnosisData(const Recording& recording, const Verdicts& diagnosis);

/// Adds the rows of one diagnosis to the lists of `all`, each with the keys of `origin`.
void addDiagnosis(Json& all, Json own, const Json& origin);
/// Puts the verdicts on whole jobs in the place of each rank's own.
void replaceHangs(Json& all, const std::vector<Verdict>& hangs);
/// For after the last of those.
void sortOwners(Json& all);

} // namespace vramscope
