// DeepSpeed's `node,memory,delta,max_mem` table, as written or as a spreadsheet has saved it since.
#include <charconv>
#include <cmath>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/io/whole_file.h"
#include "core/formats/logs/csv_rows.h"
#include "core/formats/logs/operator_log.h"
#include "core/formats/registry/importer.h"

namespace vramscope::logs {
namespace {

enum Field : std::size_t { Node, Memory, Delta, MaxMemory };
constexpr std::array<std::string_view, 4> kTitles{"node", "memory", "delta", "max_mem"};

struct Header {
    CsvRows rows; // The rows after the header.
    std::array<std::size_t, kTitles.size()> columns{};
    std::size_t width = 0;
    std::vector<std::string> titles;
    std::int64_t linesAbove = 0; // That are not blank.
};

std::string normalTitle(std::string_view cell) {
    std::string title = lowerCase(cell);
    std::replace_if(
        title.begin(), title.end(), [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    return title;
}

std::optional<Header> findHeader(std::string_view text) {
    constexpr std::size_t kTitleLines = 30;
    for (const char separator : {',', ';', '\t', '|'}) {
        Header header{CsvRows(text, separator)};
        for (std::vector<std::string> cells; header.rows.line() < kTitleLines && header.rows.next(cells);) {
            std::transform(cells.begin(), cells.end(), cells.begin(), normalTitle);
            header.width = cells.size();
            header.titles = cells;
            for (std::size_t i = 0; i < kTitles.size(); ++i)
                header.columns[i] = std::find(cells.begin(), cells.end(), kTitles[i]) - cells.begin();
            // A table that lacks one column still counts as this format, so that the error can name the
            // column.
            if (std::count(header.columns.begin(), header.columns.end(), cells.size()) <= 1) return header;
            // Excel's own first line names the separator.
            header.linesAbove +=
                std::ranges::all_of(cells, &std::string::empty) || cells[0].starts_with("sep=") ? 0 : 1;
        }
    }
    return std::nullopt;
}

/// Drops the marks between groups of three digits, if that is all that they are.
std::optional<std::string> ungrouped(const std::string& text) {
    const std::size_t first = text.find_first_not_of("0123456789");
    if (first == std::string::npos || first == 0 || first > 3 || text[0] == '0' ||
        (text.size() - first) % 4 != 0)
        return std::nullopt;
    if (!contains(",. '_", text.substr(first, 1))) return std::nullopt;
    std::string digits = text.substr(0, first);
    for (std::size_t i = first; i < text.size(); i += 4) {
        if (text[i] != text[first]) return std::nullopt;
        digits += text.substr(i + 1, 3);
    }
    return digits;
}

struct Bytes {
    std::int64_t value = 0;
    bool isRounded = false;
    bool isAmbiguous = false; // As in "512.000".
    bool isGrouped = false;
};

/// Bytes are whole, so a mark followed by three digits groups them, and any other mark is a decimal point.
std::optional<Bytes> parseCell(std::string text) {
    for (const auto& [from, to] :
         {std::pair("\xC2\xA0", " "), {"\xE2\x80\xAF", " "}, {"\xE2\x80\x99", "'"}, {"\xE2\x88\x92", "-"}}) {
        for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at))
            text.replace(at, std::string_view(from).size(), to);
    }
    const bool isBracketed = text.starts_with('(') && text.ends_with(')');
    if (isBracketed) text.pop_back();
    const bool isNegative = isBracketed || text.starts_with('-');
    if (isNegative || text.starts_with('+')) text.erase(0, 1);

    Bytes bytes;
    const std::size_t point = text.find_last_of(".,");
    if (const auto digits = ungrouped(text)) {
        bytes.isAmbiguous = point != std::string::npos && text.size() <= 7 && text.ends_with("000");
        bytes.isGrouped = !bytes.isAmbiguous;
        text = *digits;
    } else if (point != std::string::npos) {
        text =
            ungrouped(text.substr(0, point)).value_or(text.substr(0, point)) + "." + text.substr(point + 1);
    }
    double value = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() ||
        !(value >= 0 && value <= Store::kMaxBytes))
        return std::nullopt;
    bytes.isRounded = text.find_first_of("eE") != std::string::npos || value != std::floor(value);
    bytes.value = std::llround(isNegative ? -value : value);
    return bytes;
}

class GraphReader {
public:
    GraphReader(Header header, RecordingBuilder& builder) : header_(std::move(header)), builder_(builder) {}

    void run() {
        while (header_.rows.next(cells_)) {
            const auto filled = std::count_if(cells_.begin(), cells_.end(),
                                              [](const std::string& cell) { return !cell.empty(); });
            if (filled == 0 || (cells_.size() > header_.columns[Memory] &&
                                normalTitle(cells_[header_.columns[Memory]]) == kTitles[Memory]))
                continue;
            const bool isTotal =
                cells_.size() > header_.columns[Node] && cells_[header_.columns[Node]].starts_with("Total");
            const bool isCutShort = header_.rows.isLastUnended() && cells_.size() < header_.width;
            if (filled == 1 || isTotal || isCutShort) {
                ++skipped_;
            } else {
                addRow();
            }
        }
        if (!log_) throw Unreadable("is a DeepSpeed memory table with no rows.");
        if (!ambiguous_.empty() && !isGrouped_) throw Unreadable(ambiguous_);
        std::vector<Notice> notices{Notice("graph_csv")};
        if (rounded_ > 0) notices.push_back({"graph_csv_rounded", {rounded_}});
        if (skipped_ > 0) notices.push_back({"graph_csv_lines_left_out", {skipped_}});
        builder_.setNotice("graph_csv", std::move(notices));
    }

private:
    std::string complaint(Field field, const std::string& fault) const {
        const std::string cell = header_.columns[field] < cells_.size() ? cells_[header_.columns[field]] : "";
        return "has \"" + validUtf8(cell.substr(0, 40)) + "\" for " + std::string(kTitles[field]) +
               " on line " + std::to_string(header_.rows.line()) + ", which " + fault +
               ". Write whole numbers of bytes, with no separators.";
    }

    std::int64_t bytesIn(Field field) {
        const auto bytes =
            header_.columns[field] < cells_.size() ? parseCell(cells_[header_.columns[field]]) : std::nullopt;
        if (!bytes || (bytes->value < 0 && field != Delta))
            throw Unreadable(complaint(field, "is not a number of bytes"));
        if (bytes->isAmbiguous && ambiguous_.empty())
            ambiguous_ = complaint(field, "can be read in two ways");
        isGrouped_ |= bytes->isGrouped;
        rounded_ += bytes->isRounded ? 1 : 0;
        return bytes->value;
    }

    void addRow() {
        const auto extra =
            cells_.begin() + static_cast<std::ptrdiff_t>(std::min(header_.width, cells_.size()));
        if (std::any_of(extra, cells_.end(), [](const std::string& cell) { return !cell.empty(); }))
            throw Unreadable("has more cells on line " + std::to_string(header_.rows.line()) +
                             " than in its header. Put quotes around any cell that holds a separator.");
        const std::int64_t memory = bytesIn(Memory);
        const std::int64_t delta = bytesIn(Delta);
        if (!log_)
            log_.emplace(builder_, MemoryTotals{.allocated = std::max<std::int64_t>(0, memory - delta)});
        log_->add(validUtf8(header_.columns[Node] < cells_.size() ? cells_[header_.columns[Node]] : ""),
                  {.allocated = memory}, bytesIn(MaxMemory));
    }

    Header header_;
    RecordingBuilder& builder_;
    std::vector<std::string> cells_;
    std::optional<OperatorLog> log_;
    std::int64_t rounded_ = 0, skipped_ = 0;
    bool isGrouped_ = false;
    std::string ambiguous_;
};

bool isGraphCsv(std::string_view start) {
    return findHeader(start).has_value();
}

void importGraphCsv(std::string_view text, RecordingBuilder& builder, Unread& unread) {
    const auto header = findHeader(text);
    if (!header) throw ForeignFile("seems to be text");
    for (std::size_t i = 0; i < kTitles.size(); ++i) {
        if (header->columns[i] == header->width)
            throw Unreadable("seems to be DeepSpeed's memory table, but has no column \"" +
                             std::string(kTitles[i]) + "\". Add it back.");
    }
    for (std::size_t i = 0; i < header->width; ++i) {
        // pandas and spreadsheets add a column of row numbers, with no title.
        if (!header->titles[i].empty() && std::ranges::count(header->columns, i) == 0)
            unread.add("column", header->titles[i]);
    }
    unread.add("line", "above the header", header->linesAbove);
    GraphReader(*header, builder).run();
}

const RegisteredImporter kGraphCsvImporter({
    .format = "graph_csv",
    .plural = "DeepSpeed's graph logs",
    .suffixes = {".csv"},
    .sniff =
        [](std::string_view start) {
            return isGraphCsv(withoutByteOrderMark(start)) ? Claim::Perhaps : Claim::No;
        },
    .read = [](Reading& reading) -> std::unique_ptr<Draft> {
        importGraphCsv(withoutByteOrderMark(readWhole(reading.input)), reading.builder, reading.unread);
        return nullptr;
    },
});

} // namespace
} // namespace vramscope::logs
