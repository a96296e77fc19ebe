// Columns of text for a terminal.
#pragma once

#include "core/present/tables/tables.h"

namespace vramscope {

using Grid = std::vector<std::vector<std::string>>;

/// In characters.
std::size_t widthOf(std::string_view text);
/// These two put "…" in place of what does not fit.
std::string shortened(const std::string& text, std::size_t width);
std::string withoutMiddle(const std::string& text, std::size_t width);
/// Lines after the first start with `indent`, which must be shorter than the width.
std::vector<std::string> wrapped(const std::string& text, std::size_t width, std::string_view indent);

/// After an empty line. The first column is set to the left and the rest to the right.
std::string layOut(const Grid& grid);

/// Empty if the table is.
std::string tableText(const Table& table);

} // namespace vramscope
