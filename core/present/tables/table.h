// A ranked table, in one shape for the window and all reports.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/analysis/query/selection.h"
#include "core/present/words/values.h"

namespace vramscope {

/// A kernel's shape is its grid and block. Only modules make a tree.
enum class Grouping { ByName, ByCall, ByShape, AsTree };
struct Table {
    struct Heading {
        std::string title;
        Unit unit;
        std::string explanation;
        bool hasBars = true;
        bool isMinor = false; // Left out where there is little room.
    };
    struct Name {
        std::string shown, full;
    };
    enum class Branch : std::uint8_t { Leaf, Open, Closed };
    using Values = std::array<std::int64_t, 13>;
    struct Row {
        std::uint32_t name; // In `names`.
        Values values;
        Selection example;
        std::optional<TimeRange> range; // Where the row stands for a time.
        int depth = 0;                  // In a tree.
        Branch branch = Branch::Leaf;
    };

    std::string nameTitle;
    std::vector<Heading> headings; // One for each value.
    int rankedBy = 0;              // The value that orders the rows by default.
    bool ranksAscending = false;
    std::vector<Name> names;
    std::vector<Row> rows;
    std::size_t matchingRows = 0; // Before any limit.
    std::string whyEmpty;
    std::string note;                                // To be shown with it.
    std::vector<std::optional<std::size_t>> parents; // For a tree: by name, the name above it.

    /// For a row that shares its name with no other.
    Row& add(Name name, const Values& values, Selection example = {});
    /// False if no row has a value there.
    bool knows(std::size_t column) const;
};

struct TableOrder {
    static constexpr int kByName = -1;

    std::string filter; // A part of the name, in any case.
    std::optional<int> sortBy;
    bool descending = true;
    std::size_t limit = SIZE_MAX; // A tree has none.
    /// A tree's top two levels are open, apart from these, which are the other way.
    std::set<std::string> toggled;
};

/// Filters and sorts it, and lays out a tree.
void arrange(Table& table, const TableOrder& order);

} // namespace vramscope
