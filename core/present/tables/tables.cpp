#include "core/present/tables/tables.h"

#include "core/present/tables/call_tables.h"
#include "core/present/tables/memory_tables.h"
#include "core/present/tables/owner_tables.h"
#include "core/present/tables/time_tables.h"

namespace vramscope {

Table makeTable(const Recording& recording, TableKind kind, Grouping grouping, const Scope& scope,
                const TableOrder& order) {
    Table table = kind == TableKind::Operators ? operatorTable(recording, grouping, scope)
                  : kind == TableKind::Kernels ? kernelTable(recording, grouping, scope)
                  : kind == TableKind::Modules ? moduleTable(recording, grouping, scope)
                  : kind == TableKind::Sites   ? siteTable(recording, scope)
                  : kind == TableKind::Steps   ? stepTable(recording, scope)
                  : kind == TableKind::Idle    ? idleTable(recording, grouping, scope)
                  : kind == TableKind::Alive   ? aliveTable(recording, scope)
                                               : ownerTable(recording, scope);
    arrange(table, order);
    return table;
}

TableKind leadingTable(const Recording& recording) {
    if (recording.operatorCount() > 0 || !recording.metadata.isImported()) return TableKind::Operators;
    return recording.gpuWork.empty() ? TableKind::Sites : TableKind::Kernels;
}

} // namespace vramscope
