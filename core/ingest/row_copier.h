// Takes rows from one numbering into a store that numbers them otherwise, as salvage, cropping and merging
// do. It remembers where each row went, and rewrites the references of later rows by their tables' schemas.
#pragma once

#include <map>

#include "core/store/store.h"

namespace vramscope {

/// Where one table's rows went.
class RowMap {
public:
    /// The rows from `from` on went to those from `to` on. Quickest in order of `from`.
    void add(std::size_t from, std::size_t to, std::size_t count = 1);

    /// None for a row that was not added.
    template <class Row>
    Id<Row> find(Id<Row> from) const {
        return from ? Id<Row>::fromRaw(findRaw(from.index())) : from;
    }

private:
    struct Run {
        std::uint32_t from, to, count;
    };

    std::uint32_t findRaw(std::size_t from) const;

    std::vector<Run> runs_; // In order.
};

class RowCopier {
public:
    explicit RowCopier(Store& store) : store_(store) {}

    /// `space` is the one in the store.
    template <class Row>
    RowMap& mapOf(MemorySpace space = {}) {
        if constexpr (TableOf<Row>::kIsPerSpace) {
            return spaceMaps_[space][TableOf<Row>::kPlace];
        } else {
            return maps_[TableOf<Row>::kPlace];
        }
    }

    /// Adds the row that had `number`, and returns its new one. For a row that it needs and that was not
    /// copied, `standIn(id)` gives another. If that is none, the row is left out, and this returns none.
    /// Throws InvalidRow.
    template <class Row, class StandIn>
    Id<Row> copy(MemorySpace space, std::size_t number, Row row, const StandIn& standIn) {
        bool isWhole = true;
        std::optional<std::pair<std::size_t, std::size_t>> newKey;
        bool hasKey = false;
        forEachField(row, [&]<class F>(F each) {
            if constexpr (F::kIsReference || F::kRole == Role::Key) {
                const auto old = each.value;
                each.value = mapOf<typename F::Type::Target>(space).find(old);
                if constexpr (F::kRole == Role::Key) hasKey = true;
                if (each.value || !old) return;
                if constexpr (F::kRole == Role::Need) isWhole &= static_cast<bool>(each.value = standIn(old));
                if constexpr (F::kRole == Role::Key) {
                    each.value = ModuleId(store_.current().modules.size());
                    newKey = {old.index(), each.value.index()};
                }
            }
        });
        if (!isWhole) return {};
        Id<Row> id;
        if constexpr (std::is_same_v<Row, std::string>) {
            id = store_.add(std::move(row));
        } else {
            id = store_.add(space, row);
        }
        // References to a table with keys hold a key, and not a row's number.
        if (newKey) mapOf<Row>(space).add(newKey->first, newKey->second);
        if (!hasKey) mapOf<Row>(space).add(number, id.index());
        return id;
    }

    template <class Row>
    Id<Row> copy(MemorySpace space, std::size_t number, Row row) {
        return copy(space, number, std::move(row), []<class Target>(Id<Target>) { return Id<Target>(); });
    }

private:
    using Maps = std::array<RowMap, std::tuple_size_v<decltype(kTables)>>;

    Store& store_;
    Maps maps_;
    std::map<MemorySpace, Maps> spaceMaps_;
};

} // namespace vramscope
