#include "core/report/csv.h"

#include "core/base/text.h"
#include "core/formats/io/output.h"

namespace vramscope {
namespace {

bool looksLikeText(std::string_view text) {
    const std::string_view start = trimmed(text).substr(0, 1);
    const std::string lower = lowerCase(trimmed(text));
    return start.empty() || (!contains("=+-@'.0123456789", start) && lower != "true" && lower != "false");
}

std::string textCell(std::string_view name) {
    const std::string text = validUtf8(name);
    std::string cell = looksLikeText(text) ? "\"" : "\"'";
    for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

std::string columnName(std::string_view title, const char* unit = "") {
    std::string name = lowerCase(title);
    std::replace(name.begin(), name.end(), ' ', '_');
    return name + unit;
}

std::vector<std::size_t> knownColumns(const Table& table) {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < table.headings.size(); ++i) {
        if (table.knows(i)) columns.push_back(i);
    }
    return columns;
}

std::string tabbedLine(const Table& table, const Table::Row& row, const std::vector<std::size_t>& columns) {
    const std::string name = printable(table.names[row.name].full);
    // A spreadsheet takes off quotes, and then reads what was inside them.
    std::string text = looksLikeText(name) && !trimmed(name).starts_with('"') ? name : "'" + name;
    for (const std::size_t i : columns)
        text.append("\t") += formatValue(row.values[i], table.headings[i].unit);
    return text + '\n';
}

} // namespace

void saveCsv(const Table& table, const std::string& path) {
    Output output(path);
    output << columnName(table.nameTitle);
    for (const Table::Heading& heading : table.headings)
        output << ","
               << columnName(heading.title, heading.unit == Unit::Count || heading.unit == Unit::Triple ? ""
                                            : heading.unit == Unit::FlopRate ? "_flop_per_s"
                                            : heading.unit == Unit::ByteRate ? "_bytes_per_s"
                                            : heading.unit == Unit::Share    ? "_basis_points"
                                            : heading.unit == Unit::Bytes    ? "_bytes"
                                                                             : "_ns");
    output << "\n";
    for (const Table::Row& row : table.rows) {
        output << textCell(table.names[row.name].full);
        for (std::size_t i = 0; i < table.headings.size(); ++i)
            output << ","
                   << (row.values[i] == kUnknown                ? ""
                       : table.headings[i].unit == Unit::Triple ? formatValue(row.values[i], Unit::Triple)
                                                                : std::to_string(row.values[i]));
        output << "\n";
    }
    output.finish();
}

std::string tabbedRow(const Table& table, const Table::Row& row) {
    return tabbedLine(table, row, knownColumns(table));
}

std::string tabbedTable(const Table& table) {
    const std::vector<std::size_t> columns = knownColumns(table);
    std::string text = table.nameTitle;
    for (const std::size_t i : columns) text.append("\t") += table.headings[i].title;
    text += '\n';
    for (const Table::Row& row : table.rows) text += tabbedLine(table, row, columns);
    return text;
}

} // namespace vramscope
