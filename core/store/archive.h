#pragma once

#include <span>

#include "core/base/error.h"
#include "core/store/tables/each_table.h"

namespace vramscope {

/// A recording's file was changed or became unreadable while rows were still to be read from it.
class RowsLost : public Error {
public:
    using Error::Error;
};

/// Where a recording's pages can be read back from. For any thread.
class Archive {
public:
    virtual ~Archive() = default;

    /// Whether it has the page in its final state.
    virtual bool holds(TableKey table, std::size_t page) const = 0;
    /// Throws RowsLost.
    template <class Row>
    void read(MemorySpace space, std::size_t page, std::span<Row> rows) const {
        readInto(tableKey<Row>(space), page, rows.data());
    }

protected:
    /// `rows` is a page of that table's rows.
    virtual void readInto(TableKey table, std::size_t page, void* rows) const = 0;
};

} // namespace vramscope
