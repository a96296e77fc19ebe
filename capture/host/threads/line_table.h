#pragma once

#include <string_view>

namespace vramscope {

/// The line of the instruction `offset` bytes into a code object, from its co_linetable. An instruction that
/// has no line of its own takes that of the one before.
int lineInTable(std::string_view table, int firstLine, int offset, int pythonMinor);

} // namespace vramscope
