#pragma once

#include <optional>

#include "core/base/hash_map.h"
#include "core/formats/nsight/database.h"

namespace vramscope::nsight {

inline constexpr const char* kStringTable = "StringIds";

/// Looks strings up one by one, because the rest of their table has the job's environment in it.
class StringTable {
public:
    /// By id: the row. Only for a table that has lost its key, as a copy made with SQL does.
    using Rows = std::optional<HashMap<std::uint64_t, std::int64_t>>;
    static Rows rowsOf(const Database& database);

    StringTable(const Database& database, const Rows& rows);
    /// Valid until the next call.
    std::string_view textOf(std::int64_t id);

private:
    const Rows& rows_;
    std::optional<Database::Query> query_;
};

} // namespace vramscope::nsight
