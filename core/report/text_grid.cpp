#include "core/report/text_grid.h"

#include "core/base/text.h"

namespace vramscope {
namespace {

bool startsCharacter(char byte) {
    return (byte & 0xC0) != 0x80;
}

std::size_t widthOf(const std::string& text) {
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), startsCharacter));
}

std::string shortened(std::string name) {
    std::size_t length = 60;
    if (name.size() <= length) return name;
    while (length > 0 && !startsCharacter(name[length])) --length;
    return name.substr(0, length) + "…";
}

} // namespace

std::string layOut(const Grid& grid) {
    std::vector<std::size_t> widths(grid.front().size());
    for (const auto& row : grid) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], widthOf(row[i]));
    }
    std::string text = "\n";
    for (const auto& row : grid) {
        text.append(row[0]).append(widths[0] - widthOf(row[0]), ' ');
        for (std::size_t i = 1; i < row.size(); ++i)
            text.append(widths[i] - widthOf(row[i]) + 2, ' ').append(row[i]);
        text += '\n';
    }
    return text;
}

std::string tableText(const Table& table) {
    if (table.rows.empty()) return {};
    Grid grid{{table.nameTitle}};
    if (table.rows.size() < table.matchingRows) {
        grid[0][0] +=
            " (top " + std::to_string(table.rows.size()) + " of " + std::to_string(table.matchingRows) + ")";
    }
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < table.headings.size(); ++i) {
        if (table.headings[i].isMinor || !table.knows(i)) continue;
        columns.push_back(i);
        grid[0].push_back(table.headings[i].title);
    }
    for (const Table::Row& row : table.rows) {
        std::vector<std::string>& cells =
            grid.emplace_back(1, shortened(printable(table.names[row.name].shown)));
        for (const std::size_t i : columns)
            cells.push_back(formatValue(row.values[i], table.headings[i].unit));
    }
    return layOut(grid);
}

} // namespace vramscope
