#pragma once

#include "core/analysis/owners/changes.h"
#include "core/present/tables/table.h"

namespace vramscope {

/// Of the census nearest to the scope's moment. The CPU's table has pinned and borrowed memory too.
Table ownerTable(const Recording& recording, const Scope& scope);
Table ownerChangeTable(const std::vector<OwnerChange>& changes);

} // namespace vramscope
