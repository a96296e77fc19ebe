#include "core/present/tables/tables.h"

#include "core/present/tables/bottleneck_tables.h"
#include "core/present/tables/call_tables.h"
#include "core/present/tables/memory_tables.h"
#include "core/present/tables/owner_tables.h"
#include "core/present/tables/time_tables.h"

namespace vramscope {

Table makeTable(const Recording& recording, TableKind kind, Grouping grouping, const Scope& scope,
                const TableOrder& order) {
    Table table = kind == TableKind::Operators     ? operatorTable(recording, grouping, scope)
                  : kind == TableKind::Kernels     ? kernelTable(recording, grouping, scope)
                  : kind == TableKind::Modules     ? moduleTable(recording, grouping, scope)
                  : kind == TableKind::Sites       ? siteTable(recording, scope)
                  : kind == TableKind::Steps       ? stepTable(recording, scope)
                  : kind == TableKind::Idle        ? idleTable(recording, grouping, scope)
                  : kind == TableKind::Path        ? pathTable(recording, grouping, scope.range)
                  : kind == TableKind::Python      ? pythonTable(recording, scope.range)
                  : kind == TableKind::Roofline    ? rooflineTable(recording, scope.range)
                  : kind == TableKind::Collectives ? collectiveTable(recording, scope.range)
                  : kind == TableKind::Graphs      ? graphTable(recording, scope.range)
                  : kind == TableKind::Alive       ? aliveTable(recording, scope)
                                                   : ownerTable(recording, scope);
    arrange(table, order);
    return table;
}

TableKind leadingTable(const Recording& recording) {
    if (recording.operatorCount() > 0 || !recording.metadata.isImported()) return TableKind::Operators;
    return recording.gpuWork.empty() ? TableKind::Sites : TableKind::Kernels;
}

} // namespace vramscope
