// The data of a pickle: numbers, strings, lists and dicts, and nothing that could run.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/hash_map.h"
#include "core/base/slabs.h"
#include "core/formats/io/unread.h"

namespace vramscope::pickle {

/// Tuples and sets count as lists, bytes as strings, and True and False as 1 and 0.
enum class Type : std::uint8_t { None, Integer, WideInteger, Float, String, List, Dict, DictClass };

/// A small integer, or a reference into a Document. Equal strings are equal values.
class Value {
public:
    Value() = default;
    Value(Type type, std::int64_t payload) : bits_(payload * 8 + static_cast<std::int64_t>(type)) {}

    static bool fits(std::int64_t payload) { return payload >> 59 == 0 || payload >> 59 == -1; }

    Type type() const { return static_cast<Type>(bits_ & 7); }
    std::int64_t payload() const { return bits_ >> 3; }
    bool isContainer() const { return type() == Type::List || type() == Type::Dict; }
    explicit operator bool() const { return type() != Type::None; }
    bool operator==(const Value&) const = default;

private:
    std::int64_t bits_ = 0;
};

/// A dict's items are its keys and values in turn.
using Items = std::span<const Value>;

/// A container can be folded into a record: a number that stands for the reader's own, smaller form of it.
/// That is what lets millions of events fit in memory.
using Record = std::uint32_t;
inline constexpr Record kMaxRecord = (1U << 31) - 1;
/// Stands in for an empty optional. GCC returns an optional through memory, which is slow when done for every
/// event.
inline constexpr Record kNoRecord = UINT32_MAX;

class Document {
public:
    /// The strings that the reader looks for. The payload of each one's value is its place in this list.
    explicit Document(std::span<const std::string_view> words = {});

    Value addString(std::string_view text);
    Value addWideInteger(std::uint64_t bits);
    Value addFloat(double number);
    Value addContainer(Type type) {
        containers_.append(kEmpty);
        return {type, static_cast<std::int64_t>(containers_.size() - 1)};
    }
    void append(Value container, Items more);
    /// Frees the container's items.
    void fold(Value container, Record record) {
        std::uint32_t& state = containers_[container.payload()];
        if (state != kEmpty && state < kFolded) releaseSlot(state);
        state = kFolded + record;
    }

    /// Each of these takes any value, and gives nothing for one of another type.
    std::optional<std::int64_t> integer(Value value) const {
        if (value.type() == Type::Integer) return value.payload();
        if (value.type() != Type::WideInteger) return std::nullopt;
        return static_cast<std::int64_t>(wide_[value.payload()]);
    }
    std::optional<double> number(Value value) const;
    std::string_view text(Value value) const;
    Items list(Value value) const { return value.type() == Type::List ? itemsOf(value) : Items(); }
    Items dict(Value value) const { return value.type() == Type::Dict ? itemsOf(value) : Items(); }
    std::optional<Record> record(Value value) const {
        if (!value.isContainer() || containers_[value.payload()] < kFolded) return std::nullopt;
        return containers_[value.payload()] - kFolded;
    }
    bool isEmpty(Value container) const { return containers_[container.payload()] == kEmpty; }
    /// The value under a key in a dict, or None.
    Value at(Value dictionary, std::string_view key) const;
    /// About what its strings, numbers and unfolded containers take in memory.
    std::uint64_t looseBytes() const {
        return looseBytes_ + slots_.size() * kSlotBytes + wide_.size() * sizeof(wide_[0]);
    }
    /// For what a reader keeps in place of items.
    void countLooseBytes(std::size_t bytes) { looseBytes_ += bytes; }
    std::uint64_t containerBytes() const { return containers_.size() * sizeof(containers_[0]); }

private:
    static constexpr std::size_t kSlotBytes = 48;
    static constexpr std::uint32_t kEmpty = 0;
    static constexpr std::uint32_t kFolded = kMaxRecord + 1;

    void releaseSlot(std::uint32_t slot);
    Items itemsOf(Value container) const {
        const std::uint32_t state = containers_[container.payload()];
        return state < kFolded ? Items(slots_[state]) : Items();
    }

    std::deque<std::string> strings_;
    HashMap<std::string_view, Value> stringValues_;
    BigArray<std::uint64_t> wide_;
    SlabArray<std::uint32_t> containers_; // Each is kEmpty, its slot, or kFolded plus its record.
    std::vector<std::vector<Value>> slots_{1};
    std::vector<std::uint32_t> freeSlots_;
    std::uint64_t looseBytes_ = 0;
};

/// Counts a dict's keys that are not among `known`.
void countOtherKeys(const Document& document, Value dictionary, std::initializer_list<std::string_view> known,
                    std::string_view noun, Unread& unread);

} // namespace vramscope::pickle
