#include "core/report/text_grid.h"

#include "core/base/text.h"

namespace vramscope {
namespace {

constexpr std::size_t kWidestName = 61;

bool startsCharacter(char byte) {
    return (byte & 0xC0) != 0x80;
}

/// The number of bytes in its first so many characters.
std::size_t bytesOfFirst(std::string_view text, std::size_t characters) {
    std::size_t size = 0;
    while (size < text.size() && (!startsCharacter(text[size]) || characters-- > 0)) ++size;
    return size;
}

} // namespace

std::size_t widthOf(std::string_view text) {
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), startsCharacter));
}

std::string shortened(const std::string& text, std::size_t width) {
    return widthOf(text) <= width
               ? text
               : text.substr(0, bytesOfFirst(text, std::max<std::size_t>(1, width) - 1)) + "…";
}

std::string withoutMiddle(const std::string& text, std::size_t width) {
    if (widthOf(text) <= width || width < 3) return shortened(text, width);
    const std::size_t start = width / 3;
    return text.substr(0, bytesOfFirst(text, start)) + "…" +
           text.substr(bytesOfFirst(text, widthOf(text) - (width - start - 1)));
}

std::vector<std::string> wrapped(const std::string& text, std::size_t width, std::string_view indent) {
    std::vector<std::string> lines;
    std::string rest = text;
    while (widthOf(rest) > width) {
        const std::size_t limit = bytesOfFirst(rest, width);
        // A number stays with its unit.
        std::size_t end = rest.rfind(' ', limit);
        while (end != std::string::npos && end > indent.size() &&
               std::isdigit(static_cast<unsigned char>(rest[end - 1])) != 0)
            end = rest.rfind(' ', end - 1);
        const bool hasGap = end != std::string::npos && end > indent.size();
        lines.push_back(rest.substr(0, hasGap ? end : limit));
        rest = std::string(indent) + rest.substr(hasGap ? end + 1 : limit);
    }
    lines.push_back(rest);
    return lines;
}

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
            grid.emplace_back(1, shortened(printable(table.names[row.name].shown), kWidestName));
        for (const std::size_t i : columns)
            cells.push_back(formatValue(row.values[i], table.headings[i].unit));
    }
    return layOut(grid);
}

} // namespace vramscope
