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

template <class T>
std::uint64_t toValue(T field) {
    if constexpr (requires { field.raw(); }) {
        return field.raw();
    } else {
        return static_cast<std::uint64_t>(field);
    }
}

template <class T>
void fromValue(T& field, std::uint64_t value) {
    if constexpr (requires { field.raw(); }) {
        field = T::fromRaw(static_cast<std::uint32_t>(value));
    } else {
        field = static_cast<T>(value);
    }
}

template <class Row>
std::string encodeRows(std::span<Row> rows) {
    std::vector<Values> table;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        columns(rows[i], [&](const auto&... fields) {
            if (i == 0) table.assign(sizeof...(fields), Values(rows.size()));
            std::size_t column = 0;
            ((table[column++][i] = toValue(fields)), ...);
        });
    }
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
    columns(rows[0], [&](auto&... fields) {
        while (table.size() < sizeof...(fields)) {
            const std::array defaults{toValue(fields)...};
            table.push_back(bytes.empty() ? Values(count, defaults[table.size()]) : takeColumn(bytes, count));
        }
    });
    for (std::size_t i = 0; i < count; ++i) {
        columns(rows[i], [&](auto&... fields) {
            std::size_t column = 0;
            (fromValue(fields, table[column++][i]), ...);
        });
    }
    return rows;
}

} // namespace vramscope::vrs
