// A snapshot is millions of dicts that start with the same instructions and the same keys. Once such a start
// is known, the next is compared with it as a whole, and only its values are picked out.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "core/formats/pickle/document.h"

namespace vramscope::pickle {

/// The values that later instructions can refer to, by their numbers.
using Memo = SlabArray<Value>;

class DictShapes {
public:
    static constexpr std::size_t kMostItems = 20;
    /// How many bytes must be readable.
    static constexpr std::size_t kLookahead = 112;

    /// Reads the references and small numbers at the start of a dict, or else nothing, and advances `bytes`
    /// and `items` past them. `items` needs room for kMostItems.
    [[gnu::always_inline]] void read(const char*& bytes, const Memo& memo, Value*& items) {
        if (!latest_->matches(bytes)) find(bytes, memo);
        const Shape& shape = *latest_;
        Value* const first = items;
        std::memcpy(first, shape.keys.data(), sizeof shape.keys);
        for (const Slot& slot : std::span(shape.numbers.data(), shape.numberCount))
            first[slot.item] = {Type::Integer, static_cast<std::int64_t>(slot.in(bytes))};
        for (const Slot& slot : std::span(shape.references.data(), shape.referenceCount)) {
            if (slot.in(bytes) >= memo.size()) return;
            first[slot.item] = memo[slot.in(bytes)];
        }
        bytes += shape.size;
        items += shape.itemCount;
    }

    /// Call it when a value of the memo is replaced, since that may be a key.
    void forget() {
        if (std::exchange(learnt_, 0) > 0) shapes_.fill({});
    }

private:
    using Word = std::uint64_t;
    static constexpr std::size_t kWords = kLookahead / sizeof(Word) - 2;

    static Word wordAt(const char* bytes) {
        Word word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return word;
    }

    struct Slot {
        Word in(const char* bytes) const { return wordAt(bytes + offset) & mask; }

        Word mask;
        std::uint32_t offset, item;
    };

    struct Shape {
        bool matches(const char* bytes) const {
            Word differences = 0;
#pragma GCC unroll 6
            for (std::size_t i = 0; i < kWords; ++i)
                differences |= (wordAt(bytes + i * sizeof(Word)) & fixed[i]) ^ expected[i];
            return differences == 0;
        }

        std::array<Word, kWords> fixed{}, expected{1}; // So that nothing matches at first.
        std::array<Value, kMostItems> keys{};          // Each in its item's place.
        std::array<Slot, kMostItems / 2> numbers{}, references{};
        std::size_t size = 0, itemCount = 0, numberCount = 0, referenceCount = 0;
    };

    /// Makes the shape of these bytes the latest.
    void find(const char* bytes, const Memo& memo);
    static Shape shapeOf(const char* bytes, const Memo& memo);

    static constexpr std::size_t kShapes = 8;
    std::array<Shape, kShapes> shapes_{};
    std::array<const Shape*, kShapes> followers_{}; // What came after each, the last time.
    const Shape* latest_ = shapes_.data();
    std::size_t learnt_ = 0;
};

} // namespace vramscope::pickle
