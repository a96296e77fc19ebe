#include "core/present/tables/table.h"

#include <cmath>

#include "core/base/text.h"

namespace vramscope {
namespace {

/// Each row goes below its parent, and siblings keep their order.
void layOutTree(Table& table, const std::set<std::string>& toggled) {
    constexpr int kOpenLevels = 2;
    std::vector<std::vector<Table::Row>> children(table.names.size());
    std::vector<Table::Row> waiting;
    for (auto row = table.rows.rbegin(); row != table.rows.rend(); ++row) {
        const auto parent = table.parents[row->name];
        (parent ? children[*parent] : waiting).push_back(*row);
    }
    table.rows.clear();
    while (!waiting.empty()) {
        Table::Row row = waiting.back();
        waiting.pop_back();
        const bool isOpen = (row.depth < kOpenLevels) != toggled.contains(table.names[row.name].full);
        row.branch = children[row.name].empty() ? Table::Branch::Leaf
                     : isOpen                   ? Table::Branch::Open
                                                : Table::Branch::Closed;
        table.rows.push_back(row);
        if (!isOpen) continue;
        for (const Table::Row& child : children[row.name]) waiting.emplace_back(child).depth = row.depth + 1;
    }
}

} // namespace

Table::Row& Table::add(Name name, const Values& values, Selection example) {
    names.push_back(std::move(name));
    return rows.emplace_back(Row{static_cast<std::uint32_t>(names.size() - 1), values, example});
}

bool Table::knows(std::size_t column) const {
    const std::int64_t unknown = headings[column].unit >= Unit::BytesChange ? kUnknownChange : kUnknown;
    return rows.empty() || std::any_of(rows.begin(), rows.end(),
                                       [=](const Row& row) { return row.values[column] != unknown; });
}

void arrange(Table& table, const TableOrder& order) {
    if (!order.filter.empty() && !table.rows.empty()) {
        const std::string filter = lowerCase(order.filter);
        std::vector<bool> matches;
        for (const Table::Name& name : table.names)
            matches.push_back(contains(lowerCase(name.full + '\n' + name.shown), filter));
        std::erase_if(table.rows, [&matches](const Table::Row& row) { return !matches[row.name]; });
        table.whyEmpty = "No name in this range matches the filter.";
        table.parents.clear();
    }
    const int column =
        std::min(order.sortBy.value_or(table.rankedBy), static_cast<int>(table.headings.size()) - 1);
    const auto isLess = [&](const Table::Row& a, const Table::Row& b) {
        return column == TableOrder::kByName ? table.names[a.name].shown < table.names[b.name].shown
                                             : a.values[column] < b.values[column];
    };
    std::stable_sort(table.rows.begin(), table.rows.end(), [&](const Table::Row& a, const Table::Row& b) {
        return (order.sortBy ? order.descending : !table.ranksAscending) ? isLess(b, a) : isLess(a, b);
    });
    table.matchingRows = table.rows.size();
    if (!table.parents.empty()) return layOutTree(table, order.toggled);
    table.rows.resize(std::min(order.limit, table.rows.size()));
    table.rows.shrink_to_fit();
}

} // namespace vramscope
