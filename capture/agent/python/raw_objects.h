// Python's objects as bare memory, for a walk that must not touch their reference counts. Needs the GIL.
#pragma once

#include <cstring>
#include <string_view>

#include "capture/agent/python/object_layout.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::raw {

using Address = std::uintptr_t;

inline constexpr std::ptrdiff_t kWord = sizeof(Address);

/// For one of the interpreter's own objects, such as "PyDict_Type".
inline Address symbolAt(const char* name) {
    return reinterpret_cast<Address>(globalSymbol(name));
}

template <class T = Address>
T read(Address object, std::ptrdiff_t offset) {
    T value;
    std::memcpy(&value, reinterpret_cast<const char*>(object) + offset,
                sizeof(T)); // NOLINT(bugprone-sizeof-expression)
    return value;
}

inline Address typeOf(Address object) {
    return read(object, python_layout::kObjectType);
}

inline std::size_t lengthOf(Address object) {
    return read<std::size_t>(object, python_layout::kLength);
}

/// The low half is enough: an immortal object has all or most of its bits set there.
inline std::uint32_t referencesTo(Address object) {
    return read<std::uint32_t>(object, 0);
}

/// Its type must be one that the collector can track, and not that of types.
inline bool isTracked(Address object) {
    return read(object, -2 * kWord) != 0;
}

inline Address baseOf(Address type) {
    return read(type, python_layout::kTypeBase);
}

inline bool hasFlag(Address type, python_layout::TypeFlag flag) {
    return (read(type, python_layout::kTypeFlags) & flag) != 0;
}

inline std::string_view nameOfType(Address type) {
    return read<const char*>(type, python_layout::kTypeName);
}

inline std::ptrdiff_t sizeOfInstances(Address type) {
    return read<std::ptrdiff_t>(type, python_layout::kTypeSize);
}

} // namespace vramscope::agent::raw
