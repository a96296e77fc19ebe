#include "core/formats/nsight/string_table.h"

#include <fmt/core.h>

namespace vramscope::nsight {

StringTable::Rows StringTable::rowsOf(const Database& database) {
    if (!database.tables().contains(kStringTable)) return std::nullopt;
    if (database
            .query(fmt::format("SELECT 1 FROM pragma_table_info('{}') WHERE name = 'id' AND pk = 1",
                               kStringTable))
            .next())
        return std::nullopt;
    Rows rows(std::in_place);
    for (Database::Query row = database.select(kStringTable, {"id", "rowid"}); row.next();)
        rows->emplace(row.number(0), row.number(1));
    return rows;
}

StringTable::StringTable(const Database& database, const Rows& rows) : rows_(rows) {
    if (database.tables().contains(kStringTable))
        query_.emplace(database.select(kStringTable, {"value"}, rows ? "WHERE rowid = ?" : "WHERE id = ?"));
}

std::string_view StringTable::textOf(std::int64_t id) {
    constexpr std::string_view kMissing = "(unnamed)";
    if (!query_ || (rows_ && !rows_->contains(id))) return kMissing;
    query_->restartWith(rows_ ? rows_->at(id) : id);
    return query_->next() ? query_->text(0) : kMissing;
}

} // namespace vramscope::nsight
