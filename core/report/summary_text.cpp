#include "core/analysis/labels.h"
#include "core/analysis/overview.h"
#include "core/analysis/steps.h"
#include "core/analysis/tables.h"
#include "core/base/text.h"
#include "core/report/summary.h"

namespace vramscope {
namespace {

using Grid = std::vector<std::vector<std::string>>;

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

/// The first column is set to the left and the rest to the right.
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

std::string memorySection(const Recording& recording) {
    Grid grid{{"Device", "Peak allocated", "Peak active", "Peak reserved", "At the end", "Capacity",
               "Retries", "OOMs"}};
    for (const auto& [device, memory] : recording.memory) {
        if (memory.events.empty()) continue;
        const DeviceInfo info = recording.deviceInfo(device);
        std::vector<std::string>& row = grid.emplace_back(1, deviceLabel(device));
        for (const std::int64_t bytes :
             {memory.peak.allocated, memory.peak.active, memory.peak.reserved,
              memory.events.back().totals.allocated, info.capacity.value_or(kUnknown)}) {
            row.push_back((info.isLowerBound && bytes != kUnknown && bytes != info.capacity ? "≥ " : "") +
                          formatValue(bytes, Unit::Bytes));
        }
        row.push_back(formatValue(info.countsRetries ? memory.retries : kUnknown, Unit::Count));
        row.push_back(formatValue(info.countsOoms ? static_cast<std::int64_t>(memory.ooms.size()) : kUnknown,
                                  Unit::Count));
    }
    return grid.size() > 1 ? layOut(grid) : "";
}

std::string tableSection(const Table& table) {
    if (table.rows.empty()) return {};
    Grid grid{{table.nameTitle}};
    if (table.rows.size() < table.matchingRows) {
        grid[0][0] +=
            " (top " + std::to_string(table.rows.size()) + " of " + std::to_string(table.matchingRows) + ")";
    }
    for (const Table::Heading& heading : table.headings) grid[0].push_back(heading.title);
    for (const Table::Row& row : table.rows) {
        std::vector<std::string>& cells =
            grid.emplace_back(1, shortened(printable(table.names[row.name].shown)));
        for (std::size_t i = 0; i < table.headings.size(); ++i)
            cells.push_back(formatValue(row.values[i], table.headings[i].unit));
    }
    return layOut(grid);
}

} // namespace

std::string summaryText(const Recording& recording, std::size_t topRows) {
    std::string text = printable(titleOf(recording)) + "\n" +
                       (recording.metadata.hasTime ? formatDuration(recording.range.duration()) : "No times");
    if (!recording.steps().empty() || !recording.metadata.isImported())
        text += ", " + formatCount(static_cast<std::int64_t>(recording.steps().size()), "step");
    if (const auto median = medianStepTime(recording)) text += " (median " + formatDuration(*median) + ")";
    text += ", " + formatCount(static_cast<std::int64_t>(recording.eventCount()), "event") + "\n" +
            memorySection(recording);
    for (const TableKind kind :
         {recording.operators.empty() ? TableKind::Sites : TableKind::Operators, TableKind::Kernels}) {
        text +=
            tableSection(makeTable(recording, kind, Grouping::ByName, {recording.range}, {.limit = topRows}));
    }
    if (!recording.metadata.userMetadata.empty()) text += "\nMetadata\n";
    for (const auto& [key, value] : recording.metadata.userMetadata)
        text += printable(key) + ": " + printable(value) + "\n";
    return text;
}

} // namespace vramscope
