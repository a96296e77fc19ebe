#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vramscope::logs {

/// Splits CSV text, with any line ending, into rows of trimmed and unquoted cells.
class CsvRows {
public:
    CsvRows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

    /// False at the end. Throws Unreadable past the limits.
    bool next(std::vector<std::string>& cells);
    /// Of the row last read, from 1.
    std::size_t line() const { return line_; }
    /// Whether the text ended in that row, with no line ending.
    bool isLastUnended() const { return isLastUnended_; }

private:
    std::string takeCell();

    std::string_view rest_;
    char separator_;
    std::size_t line_ = 0;
    bool isLastUnended_ = false;
};

} // namespace vramscope::logs
