// The tables of one recording.
#pragma once

#include "core/analysis/query/operator_totals.h"
#include "core/present/tables/table.h"

namespace vramscope {

enum class TableKind {
    Operators,
    Kernels,
    Modules,
    Sites,
    Steps,
    Idle,
    Path,
    Python,
    Roofline,
    Collectives,
    Graphs,
    Alive,
    Owners
};

Table makeTable(const Recording& recording, TableKind kind, Grouping grouping, const Scope& scope,
                const TableOrder& order = {});

/// The table to show first: operators, or call sites or kernels where there are none.
TableKind leadingTable(const Recording& recording);

} // namespace vramscope
