// For code that treats all tables alike.
#pragma once

#include "core/store/tables/tables.h"

namespace vramscope {

namespace detail {

template <class Pointer>
struct Member : Member<std::remove_cvref_t<Pointer>> {};
template <class S, class O>
struct Member<S O::*> {
    using Storage = S;
    using Owner = O;
};

template <class Row, std::size_t kPlace = 0>
constexpr std::size_t placeOf() {
    static_assert(kPlace < std::tuple_size_v<decltype(kTables)>, "Add this row's table to kTables.");
    using Storage = typename Member<decltype(std::get<kPlace>(kTables))>::Storage;
    if constexpr (std::is_same_v<typename Storage::Row, Row>) {
        return kPlace;
    } else {
        return placeOf<Row, kPlace + 1>();
    }
}

} // namespace detail

/// What the list of tables says about the table of `R`.
template <class R>
struct TableOf {
    using Row = R;
    static constexpr std::size_t kPlace = detail::placeOf<Row>();
    static constexpr auto kMember = std::get<kPlace>(kTables);
    using Storage = typename detail::Member<decltype(std::get<kPlace>(kTables))>::Storage;
    static constexpr bool kIsPerSpace =
        std::is_same_v<typename detail::Member<decltype(std::get<kPlace>(kTables))>::Owner, SpaceTables>;
    static constexpr bool kHoldsEvents = std::is_same_v<Storage, PagedColumn<Row>>;
};

/// Tells the rows of one table in one space from all others.
struct TableKey {
    std::size_t place = 0; // In kTables.
    MemorySpace space;

    bool operator==(const TableKey&) const = default;
    auto operator<=>(const TableKey&) const = default;
};

template <class Row>
TableKey tableKey(MemorySpace space = {}) {
    return {TableOf<Row>::kPlace, TableOf<Row>::kIsPerSpace ? space : MemorySpace()};
}

/// Calls `visit(TableOf<Row>())` for each table, in the order of the list.
template <class Visit>
void forEachTable(const Visit& visit) {
    std::apply(
        [&visit](auto... members) {
            (visit(TableOf<typename detail::Member<decltype(members)>::Storage::Row>()), ...);
        },
        kTables);
}

} // namespace vramscope
