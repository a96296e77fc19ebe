// Plans, in words.
#pragma once

#include "core/analysis/plan/options.h"
#include "core/present/tables/table.h"

namespace vramscope {

const char* optimizerLabel(plan::OptimizerKind kind);
/// "a batch of 48 and bf16 autocast", or "no change".
std::string changesLabel(const plan::Outcome& outcome);
/// The options of `vramscope plan` that ask for the same. `recorded` are the planner's sizes.
std::vector<std::string> flagsOf(const plan::Changes& changes, plan::Sizes recorded);
/// The peaks, and whether they fit.
std::vector<std::string> linesOn(const plan::Planner& planner, const plan::Outcome& outcome);
std::vector<std::string> notesOn(const plan::Planner& planner, const plan::Outcome& outcome);

/// "To make it fit" or "To lower the peak"
const char* headingOf(const plan::Options& options);
/// With the rows of `ranked`, and then those of `notEnough`.
Table optionsTable(const plan::Options& options, bool isOnHost);
/// For a remedy: "Checkpointing blocks.* would bring the peak to 1.2 GiB, for 9 % more time."
std::string promiseOf(const plan::Outcome& outcome);
/// For the remedy of an OOM.
std::string promiseOf(const plan::Options& options);

} // namespace vramscope
