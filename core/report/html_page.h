// Puts data into the page of resources/report, whose script inserts it as text.
#pragma once

#include "core/base/json.h"
#include "core/present/tables/tables.h"

namespace vramscope {

/// Without its empty columns.
Json sectionOf(const Table& table, const std::string& heading = {}, bool keepsOrder = false);

std::string pageWith(const Json& data);

} // namespace vramscope
