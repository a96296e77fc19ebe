// What `plan` prints, and its part of the HTML report.
#pragma once

#include "core/analysis/plan/options.h"
#include "core/base/json.h"

namespace vramscope {

/// For one device.
struct PlanAnswer {
    std::shared_ptr<const plan::Planner> planner;
    plan::Outcome outcome;
    std::optional<plan::Axis> maximised;
    std::optional<plan::Options> options;
};

std::string planText(const std::vector<PlanAnswer>& answers);
std::string planJson(const std::vector<PlanAnswer>& answers);

/// The main device's options, each with its curve. Null if there are none. `whatIf` is that device's, and
/// null for the host.
Json planForPage(const Recording& recording, const WhatIf* whatIf);

} // namespace vramscope
