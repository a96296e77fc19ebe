// `vramscope plan`
#pragma once

#include "core/present/plan/requests.h"

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace vramscope::cli {

struct PlanRequest {
    std::vector<std::string> paths;
    SizeRequest batch, sequence;
    plan::Changes changes;
};

/// Those that `whatif` does not have too.
void addPlanOptions(CLI::App& command, PlanRequest& request);
int printPlan(const PlanRequest& request, bool asJson);

} // namespace vramscope::cli
