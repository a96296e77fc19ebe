// Says what a file is that vramscope does not read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace vramscope {

// Both take a file's first bytes, and give text that goes on from its name: "seems to be a PNG image".

/// For a kind of file that is told by its start, even where an importer would try it.
std::optional<std::string> recogniseForeign(std::string_view start);
/// For any other file that no importer takes.
std::string describeUnknown(std::string_view start);

} // namespace vramscope
