// The ranked tables, in one shape for the window and all reports.
#pragma once

#include "core/analysis/operator_totals.h"
#include "core/analysis/selection.h"

namespace vramscope {

enum class TableKind { Operators, Kernels, Modules, Sites, Steps, Idle, Alive };
enum class Grouping { ByName, ByCall };
/// A share is in hundredths of a per cent. A change has a sign, and is kUnknownChange in place of kUnknown.
enum class Unit { Count, Bytes, Time, Moment, Share, BytesChange, TimeChange };

inline constexpr std::int64_t kUnknownChange = INT64_MIN;

struct Table {
    struct Heading {
        std::string title;
        Unit unit;
        std::string explanation;
        bool hasBars = true;
    };
    struct Name {
        std::string shown, full;
    };
    struct Row {
        std::uint32_t name; // In `names`.
        std::array<std::int64_t, 10> values;
        Selection example;
        std::optional<TimeRange> range; // Where the row stands for a time.
    };

    std::string nameTitle;
    std::vector<Heading> headings; // One for each value.
    int rankedBy = 0;              // The value that orders the rows by default.
    bool ranksAscending = false;
    std::vector<Name> names;
    std::vector<Row> rows;
    std::size_t matchingRows = 0; // Before any limit.
    std::string whyEmpty;
};

struct TableOrder {
    static constexpr int kByName = -1;

    std::string filter; // A part of the name, in any case.
    std::optional<int> sortBy;
    bool descending = true;
    std::size_t limit = SIZE_MAX;
};

Table makeTable(const Recording& recording, TableKind kind, Grouping grouping, const Scope& scope,
                const TableOrder& order = {});

/// The table to show first: operators, or call sites or kernels where there are none.
TableKind leadingTable(const Recording& recording);

/// For Unit::Share. Unknown if the whole is 0.
std::int64_t shareValue(std::int64_t part, std::int64_t whole);

/// A dash for kUnknown.
std::string formatValue(std::int64_t value, Unit unit);

} // namespace vramscope
