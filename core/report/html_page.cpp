#include "core/report/html_page.h"

#include "resources/embedded.h"

namespace vramscope {

Json sectionOf(const Table& table, const std::string& heading, bool keepsOrder) {
    Json headings = Json::array();
    Json rankedBy;
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < table.headings.size(); ++i) {
        if (!table.knows(i)) continue;
        if (static_cast<int>(i) == table.rankedBy && !keepsOrder) rankedBy = columns.size();
        columns.push_back(i);
        const Table::Heading& column = table.headings[i];
        headings.push_back(
            {{"title", column.title}, {"explanation", column.explanation}, {"bars", column.hasBars}});
    }
    Json rows = Json::array();
    for (const Table::Row& row : table.rows) {
        Json cells = Json::array();
        for (const std::size_t i : columns)
            cells.push_back({row.values[i], formatValue(row.values[i], table.headings[i].unit)});
        rows.push_back(
            {{"name", table.names[row.name].shown}, {"full", table.names[row.name].full}, {"cells", cells}});
    }
    return {{"title", table.nameTitle},
            {"heading", heading.empty() ? table.nameTitle + "s" : heading},
            {"headings", headings},
            {"rankedBy", rankedBy},
            {"ascending", table.ranksAscending},
            {"rows", rows},
            {"note", table.note},
            {"whyEmpty", table.whyEmpty}};
}

std::string pageWith(const Json& data) {
    constexpr std::string_view kPlaceholder = "{{data}}";
    const std::string_view page = reportPage();
    const std::size_t at = page.find(kPlaceholder);
    std::string html(page.substr(0, at));
    // With no "<" in it, nothing in the data can end its <script> element.
    for (const char letter : dumpJson(data)) {
        if (letter == '<') {
            html += "\\u003c";
        } else {
            html += letter;
        }
    }
    return html.append(page.substr(at + kPlaceholder.size()));
}

} // namespace vramscope
