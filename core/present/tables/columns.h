// A table's columns, stated once for the window, the terminal, CSV, HTML and JSON.
#pragma once

#include "core/present/tables/table.h"
#include "core/store/recording.h"

namespace vramscope {

template <class Row>
struct TableColumn {
    /// In JSON, where it is a public interface. "cpu_time/mean_ns" is in an object. Empty for a column that
    /// JSON lacks.
    std::string_view key;
    Table::Heading heading;
    std::int64_t (*value)(const Recording& recording, const Row& row); // May be kUnknown.
};

template <class Row>
class TableColumns {
public:
    TableColumns(std::initializer_list<TableColumn<Row>> columns) : columns_(columns) {}

    auto begin() const { return columns_.begin(); }
    auto end() const { return columns_.end(); }
    int placeOf(std::string_view key) const {
        return static_cast<int>(
            std::find_if(begin(), end(), [key](const auto& column) { return column.key == key; }) - begin());
    }

    Table emptyTable(std::string nameTitle, std::string_view rankedBy) const {
        Table table{.rankedBy = placeOf(rankedBy)};
        table.nameTitle = std::move(nameTitle);
        for (const TableColumn<Row>& column : columns_) table.headings.push_back(column.heading);
        return table;
    }
    Table::Values valuesOf(const Recording& recording, const Row& row) const {
        Table::Values values{};
        for (std::size_t i = 0; i < columns_.size(); ++i) values.at(i) = columns_[i].value(recording, row);
        return values;
    }

private:
    std::vector<TableColumn<Row>> columns_;
};

} // namespace vramscope
