// Which modules ran when, and which of them are the model's layers.
#pragma once

#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

/// Fills in `calls` and `names`. Where the recording has no modules, its stacks stand in: a module is then
/// named by its class or its line, and numbered, as in "Block#2".
void readModuleCalls(const Recording& recording, const SpaceMemory& memory, Timetable& table);

/// Places in `calls`: the outermost whose path matches a pattern, or else whose class does. Throws Refusal
/// for a pattern that matches nothing.
std::vector<std::size_t> callsMatching(const Timetable& table, const std::vector<std::string>& patterns);

/// The calls of the blocks that a model repeats, which are what people checkpoint and shard.
std::vector<std::size_t> layersOf(const Timetable& table);

/// A pattern that matches that path alone.
std::string patternOf(std::string_view path);

} // namespace vramscope::plan
