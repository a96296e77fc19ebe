// How two runs differ, in words and tables.
#pragma once

#include "core/analysis/compare/diff.h"
#include "core/present/tables/table.h"

namespace vramscope {

std::string itemLabel(const Item& item);
/// "Peak allocated: 1.00 GiB → 1.20 GiB (+20.0 %)"
std::string describe(const Measure& measure);
/// The same, and what grew most.
std::string describe(const Regression& regression, const Diff& diff);
std::vector<std::string> notesOf(const Diff& diff);
/// A line for each measure that either run gives, and then the notes.
std::vector<std::string> outlineOf(const Diff& diff);
Table changeTable(const Diff& diff, Subject subject);

} // namespace vramscope
