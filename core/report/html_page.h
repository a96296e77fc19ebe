// Puts data into the page of resources/report, whose script inserts it as text.
#pragma once

#include "core/analysis/tables.h"
#include "core/base/json.h"

namespace vramscope {

/// Without its empty columns.
Json sectionOf(const Table& table, const std::string& heading = {}, bool keepsOrder = false);

std::string pageWith(const Json& data);

} // namespace vramscope
