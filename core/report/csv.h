#pragma once

#include "core/present/tables/tables.h"

namespace vramscope {

/// Whole names, and values in bytes and nanoseconds. What is unknown is left empty. A name that a spreadsheet
/// would take for a formula, a number or a date starts with an apostrophe.
void saveCsv(const Table& table, const std::string& path);

/// For the clipboard: the known columns as the window shows them, with tabs between. Names are whole, and
/// guarded likewise.
std::string tabbedRow(const Table& table, const Table::Row& row);
std::string tabbedTable(const Table& table);

} // namespace vramscope
