// How a table describes itself. Checking, saving, loading, salvage, cropping, merging and the SQL export all
// follow from this description, and know no table by name.
//
// A row type has `static constexpr TableInfo kTable`, and a `columns(row, visit)` that calls `visit` once,
// with a Field for each column. Their order is that in .vrs files, so add new ones at the end.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/base/id.h"
#include "core/base/time.h"
#include "core/store/schema/late_value.h"
#include "core/store/schema/memory_space.h"

namespace vramscope {

/// For byte counts and times that the input does not give.
inline constexpr std::int64_t kUnknown = -1;

enum class RowOrder : std::uint8_t {
    Any,
    ByStart,
    Disjoint, // Each starts after the one before has ended. Ranks cannot share such a table, so a merge keeps
              // the first's.
};

/// Which rows a crop keeps.
enum class CropRule : std::uint8_t {
    All,
    Starting,    // Those that start in the range.
    Overlapping, // Those that share some time with it, or are a moment in it.
    Inside,
    Sampled, // Those in the range, and the last before it, which still holds at its start.
};

struct TableInfo {
    std::string_view name; // In SQL.
    std::string_view tag;  // Four capitals, in .vrs files.
    std::string_view noun; // For one row.
    RowOrder order = RowOrder::Any;
    CropRule crop = CropRule::All;
};

/// A row type may have `kSubsets`, an array of these. Each becomes a view in SQL.
struct Subset {
    std::string_view name;
    std::string_view condition; // On the columns of the table's own view.
};

enum class Role : std::uint8_t {
    Plain,  // An integer, a truth value, an enumeration or a memory space.
    Amount, // Bytes or any other measure, or kUnknown.
    Start,  // When the row starts, or its only moment.
    End,
    LateEnd, // An end that is kNever until the writer fills it in.
    Time,    // Another moment, or kUnknown.
    Link,    // A row of the table that its type names, or none. It becomes none if that row is lost.
    Need,    // A link that must not become none. Salvage points it at a stand-in, or leaves the row out.
    Key,     // Names the thing that the row is about. A later row with the same key replaces it.
    Pool,    // A place in Metadata::pools plus one, or 0.
};

template <Role kFieldRole, class T>
struct Field {
    static constexpr Role kRole = kFieldRole;
    static constexpr bool kIsTime = kRole >= Role::Start && kRole <= Role::Time;
    static constexpr bool kIsReference = kRole == Role::Link || kRole == Role::Need;
    using Type = std::remove_const_t<T>;

    const char* name;
    T& value;
};

template <Role kRole, class T>
Field<kRole, T> field(const char* name, T& value) {
    static_assert(!std::is_floating_point_v<T>, "Files and SQL hold integers. Store it in a smaller unit.");
    return {name, value};
}

/// An enumeration in a table ends with Count, and has a function `namesOf(Enum)` that gives one of these.
template <class Enum>
using EnumNames = std::array<std::string_view, static_cast<std::size_t>(Enum::Count)>;

template <class Enum>
std::string_view keyOf(Enum value) requires requires {
    namesOf(value);
}
{ return namesOf(value)[static_cast<std::size_t>(value)]; }

/// Strings are rows too, but cannot hold their own description.
template <class Row>
inline constexpr TableInfo kTableOf = Row::kTable;
template <>
inline constexpr TableInfo kTableOf<std::string>{"strings", "STRS", "name"};

/// Calls `visit` with each Field of the row. It runs for every event, and costs nothing only if all of it is
/// inlined.
template <class Row, class Visit>
[[gnu::always_inline]] inline void forEachField(Row& row, const Visit& visit) {
    if constexpr (std::is_same_v<std::remove_const_t<Row>, std::string>) {
        visit(field<Role::Plain>("text", row));
    } else {
        Row::columns(row, [&](auto... fields) { (visit(fields), ...); });
    }
}

template <class Row>
inline constexpr bool kIsTimed = kTableOf<Row>.crop != CropRule::All;

/// From its start to its end. A row with no end, or one still running, is a moment.
template <class Row>
[[gnu::flatten]] TimeRange extentOf(const Row& row) {
    TimeRange range;
    forEachField(row, [&range]<class F>(F each) {
        if constexpr (F::kRole == Role::Start) range = {each.value, each.value};
        if constexpr (F::kRole == Role::End) range.end = each.value;
        if constexpr (F::kRole == Role::LateEnd) {
            if (const Timestamp end = each.value.get(); end != kNever) range.end = end;
        }
    });
    return range;
}

/// Replaces each time that is known with `move(time)`.
template <class Row, class Move>
void moveTimes(Row& row, const Move& move) {
    forEachField(row, [&move]<class F>(F each) {
        if constexpr (F::kRole == Role::LateEnd) {
            if (const Timestamp end = each.value.get(); end != kNever) each.value.set(move(end));
        } else if constexpr (F::kIsTime) {
            if (each.value != kUnknown) each.value = move(each.value);
        }
    });
}

} // namespace vramscope
