#include "core/report/csv.h"

#include "core/base/text.h"
#include "core/formats/bytes/output.h"

namespace vramscope {
namespace {

std::string textCell(std::string_view name) {
    const std::string text = validUtf8(name);
    const std::string_view start = trimmed(text).substr(0, 1);
    const std::string lower = lowerCase(trimmed(text));
    const bool isPlain =
        start.empty() || (!contains("=+-@'.0123456789", start) && lower != "true" && lower != "false");
    std::string cell = isPlain ? "\"" : "\"'";
    for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

std::string columnName(std::string_view title, const char* unit = "") {
    std::string name = lowerCase(title);
    std::replace(name.begin(), name.end(), ' ', '_');
    return name + unit;
}

} // namespace

void saveCsv(const Table& table, const std::string& path) {
    Output output(path);
    output << columnName(table.nameTitle);
    for (const Table::Heading& heading : table.headings)
        output << ","
               << columnName(heading.title, heading.unit == Unit::Count || heading.unit == Unit::Triple ? ""
                                            : heading.unit == Unit::Share ? "_basis_points"
                                            : heading.unit == Unit::Bytes ? "_bytes"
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

} // namespace vramscope
