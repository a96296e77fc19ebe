// Rows to bytes and back. A column is its values' differences, zigzagged and split into byte planes, which
// leaves long runs for zlib.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/formats/vrs/layout.h"

namespace vramscope::vrs {

using Values = std::vector<std::uint64_t>;

void appendColumn(std::string& bytes, Values values);
/// Takes a column off the front of `bytes`. Throws InvalidRow if it is cut short.
Values takeColumn(std::string_view& bytes, std::size_t rows);

std::string deflate(std::string_view plain);
/// Throws InvalidRow unless it inflates to exactly `plainBytes`.
std::string inflate(std::string_view stored, std::size_t plainBytes);
std::uint32_t checksumOf(const ChunkHeader& header, std::string_view stored);

/// Turns one row's fields into numbers and back, in their order. A late end is stored as a duration, or
/// kUnknown.
class FieldCodec {
public:
    template <class F>
    std::uint64_t encode(F each) {
        if constexpr (F::kRole == Role::Start) start_ = static_cast<std::uint64_t>(each.value);
        if constexpr (F::kRole == Role::LateEnd) {
            const Timestamp end = each.value.get();
            return end == kNever ? kStillRunning : static_cast<std::uint64_t>(end) - start_;
        } else if constexpr (requires { each.value.raw(); }) {
            return each.value.raw();
        } else if constexpr (std::is_same_v<typename F::Type, MemorySpace>) {
            return static_cast<std::uint64_t>(each.value.number());
        } else {
            return static_cast<std::uint64_t>(each.value);
        }
    }

    template <class F>
    void decode(F each, std::uint64_t value) {
        using Type = typename F::Type;
        if constexpr (F::kRole == Role::Start) start_ = value;
        if constexpr (F::kRole == Role::LateEnd) {
            each.value.set(value == kStillRunning
                               ? kNever
                               : std::min(static_cast<Timestamp>(start_ + value), kNever - 1));
        } else if constexpr (requires { each.value.raw(); }) {
            each.value = Type::fromRaw(static_cast<std::uint32_t>(value));
        } else if constexpr (std::is_same_v<Type, MemorySpace>) {
            each.value = MemorySpace::fromNumber(static_cast<std::int64_t>(value));
        } else {
            each.value = static_cast<Type>(value);
        }
    }

private:
    static constexpr auto kStillRunning = static_cast<std::uint64_t>(kUnknown);

    std::uint64_t start_ = 0;
};

/// A column of lengths, and then the bytes.
std::string encodeRows(const std::vector<std::string>& strings);
std::vector<std::string> decodeStrings(std::string_view bytes, std::size_t count);

template <class Row>
[[gnu::flatten]] void encodeRow(const Row& row, std::size_t index, Values* columns) {
    FieldCodec codec;
    forEachField(row, [&](auto each) { (*columns++)[index] = codec.encode(each); });
}

template <class Row>
[[gnu::flatten]] void decodeRow(Row& row, std::size_t index, const Values* columns) {
    FieldCodec codec;
    forEachField(row, [&](auto each) { codec.decode(each, (*columns++)[index]); });
}

template <class Row>
std::string encodeRows(const std::vector<Row>& rows) {
    std::vector<Values> table;
    if (!rows.empty()) forEachField(rows[0], [&](auto) { table.emplace_back(rows.size()); });
    for (std::size_t i = 0; i < rows.size(); ++i) encodeRow(rows[i], i, table.data());
    std::string bytes;
    for (Values& values : table) appendColumn(bytes, std::move(values));
    return bytes;
}

/// Columns that the file lacks keep their defaults, and those that we do not know are ignored.
template <class Row>
std::vector<Row> decodeRows(std::string_view bytes, std::size_t count) {
    std::vector<Row> rows(count);
    if (count == 0) return rows;
    std::vector<Values> table;
    forEachField(rows[0], [&](auto each) {
        table.push_back(bytes.empty() ? Values(count, FieldCodec().encode(each)) : takeColumn(bytes, count));
    });
    for (std::size_t i = 0; i < count; ++i) decodeRow(rows[i], i, table.data());
    return rows;
}

template <>
inline std::vector<std::string> decodeRows<std::string>(std::string_view bytes, std::size_t count) {
    return decodeStrings(bytes, count);
}

} // namespace vramscope::vrs
