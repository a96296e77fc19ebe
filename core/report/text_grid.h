// Columns of text for a terminal.
#pragma once

#include "core/present/tables/tables.h"

namespace vramscope {

using Grid = std::vector<std::vector<std::string>>;

/// After an empty line. The first column is set to the left and the rest to the right.
std::string layOut(const Grid& grid);

/// Empty if the table is.
std::string tableText(const Table& table);

} // namespace vramscope
