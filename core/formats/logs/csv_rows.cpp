#include "core/formats/logs/csv_rows.h"

#include "core/formats/io/limits.h"

namespace vramscope::logs {

std::string CsvRows::takeCell() {
    std::string cell;
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    // Two quotes in a row stand for one.
    for (bool isFirst = true; rest_.starts_with('"'); isFirst = false) {
        const std::size_t end = std::min(rest_.find('"', 1), rest_.size());
        cell += rest_.substr(isFirst ? 1 : 0, isFirst ? end - 1 : end);
        rest_.remove_prefix(std::min(end + 1, rest_.size()));
    }
    const std::size_t end = std::min(rest_.find_first_of(std::string{separator_, '\r', '\n'}), rest_.size());
    limits::checkSize(cell.size() + end, limits::kStringBytes, "a cell");
    cell += rest_.substr(0, end);
    rest_.remove_prefix(end);
    return std::string(trimmed(cell));
}

bool CsvRows::next(std::vector<std::string>& cells) {
    constexpr std::size_t kMostCells = 1 << 16;
    if (rest_.empty()) return false;
    ++line_;
    cells.assign(1, takeCell());
    while (rest_.starts_with(separator_)) {
        if (cells.size() == kMostCells) limits::refuse("has a line of more than 65,536 cells");
        rest_.remove_prefix(1);
        cells.push_back(takeCell());
    }
    isLastUnended_ = rest_.empty();
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    return true;
}

} // namespace vramscope::logs
