#pragma once

#include <random>

#include "core/store/store.h"

namespace vramscope::testing {

/// Fills every table with rows that its schema allows, so that a new table is tested with no line here.
class RandomRecording {
public:
    static constexpr Timestamp kLength = 10'000;

    explicit RandomRecording(unsigned seed) : random_(seed) {
        Metadata& metadata = store_.metadata();
        metadata.startUnixNs = kSecond + below(kLength);
        metadata.pools = {{below(99), below(99)}, {below(99), below(99)}};
        for (const MemorySpace space : kSpaces) metadata.devices[space].capacity = below(1 << 30);
        forEachTable([this]<class Row>(TableOf<Row>) {
            for (const MemorySpace space : kSpaces) {
                fill<Row>(space);
                if (!TableOf<Row>::kIsPerSpace) break;
            }
        });
        store_.extendTo(2 * kLength);
    }

    RecordingPtr get() const { return store_.snapshot(); }

private:
    static constexpr std::int64_t kRows = 60;
    static constexpr std::array kSpaces{kCpu,
                                        cuda(0),
                                        cuda(17),
                                        accelerator(DeviceKind::Xpu, 1),
                                        MemorySpace{DeviceKind::Cpu, Allocator::Pinned},
                                        MemorySpace{DeviceKind::Cuda, Allocator::Driver}};

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

    /// A table's own rules, beyond its schema, are met by trying again.
    template <class Row>
    void fill(MemorySpace space) {
        for (std::int64_t added = 0; added < kRows;) {
            Row row{};
            const Timestamp start =
                (kTableOf<Row>.order == RowOrder::Any ? below(kRows) : added) * (kLength / kRows) + below(20);
            forEachField(row, [&](auto each) { choose<Row>(each, space, start); });
            try {
                if constexpr (std::is_same_v<Row, std::string>) {
                    store_.add(row);
                } else {
                    store_.add(space, row);
                }
                ++added;
            } catch (const InvalidRow&) { // NOLINT(bugprone-empty-catch)
            }
        }
    }

    template <class Row, class F>
    void choose(F each, MemorySpace space, Timestamp start) {
        using Type = typename F::Type;
        const Recording& recording = store_.current();
        const Timestamp end =
            start + below(kTableOf<Row>.order == RowOrder::Disjoint ? kLength / kRows - 20 : kLength / 4);
        if constexpr (std::is_same_v<Type, ModuleId>) {
            each.value = below(2) == 0 ? Type() : Type(below(std::ssize(recording.modules) + 1));
        } else if constexpr (F::kIsReference) {
            each.value =
                below(3) == 0
                    ? Type()
                    : Type::fromRaw(below(std::ssize(recording.rows<typename Type::Target>(space)) + 1));
        } else if constexpr (F::kRole == Role::LateEnd) {
            each.value.set(below(8) == 0 ? kNever : end);
        } else if constexpr (F::kIsTime) {
            each.value = F::kRole == Role::Start ? start
                         : F::kRole == Role::End ? end
                         : below(4) == 0         ? kUnknown
                                                 : below(start + 1);
        } else if constexpr (F::kRole == Role::Pool) {
            each.value = below(3);
        } else if constexpr (F::kRole == Role::Amount) {
            each.value = static_cast<Type>(below(5) == 0 ? kUnknown : below(std::int64_t{1} << 40));
        } else if constexpr (std::is_enum_v<Type>) {
            each.value = static_cast<Type>(below(static_cast<int>(Type::Count)));
        } else if constexpr (std::is_same_v<Type, MemorySpace>) {
            each.value = kSpaces[below(kSpaces.size())];
        } else if constexpr (std::is_same_v<Type, std::string>) {
            each.value = "name " + std::to_string(below(2 * kRows));
        } else {
            // Often small, since some numbers have limits of their own.
            each.value = static_cast<Type>(below(2) == 0 ? below(4) : static_cast<std::int64_t>(random_()));
        }
    }

    std::mt19937_64 random_;
    Store store_;
};

} // namespace vramscope::testing
