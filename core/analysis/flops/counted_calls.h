#pragma once

#include <bit>

#include "core/store/recording.h"

namespace vramscope {

/// Some of a recording's calls, each with a `Call`, whose `slice` names it. Every kernel asks for the one
/// that it belongs to, so they are found through a bit for each slice.
template <class Call>
class CountedCalls {
public:
    explicit CountedCalls(const Recording& recording)
        : recording_(recording), words_(recording.slices.size() / kBits + 1) {}

    /// Call it for every operator in turn. Most kernels then need no look at theirs, which is far in memory.
    void pass(SliceId id, SliceId parent) {
        if (isCovered(parent)) words_[id.index() / kBits].covered |= bitOf(id);
    }

    /// For the latest operator that was passed.
    Call& add(const Call& call) {
        Word& word = words_[call.slice.index() / kBits];
        if (word.bits == 0) word.firstCall = static_cast<std::uint32_t>(calls_.size());
        word.bits |= bitOf(call.slice);
        word.covered |= bitOf(call.slice);
        return calls_.emplace_back(call);
    }

    /// The innermost that is `id` or encloses it, or null.
    Call* around(SliceId id) {
        for (; isCovered(id); id = recording_.slices.inPlace(id.index()).parent) {
            const Word& word = words_[id.index() / kBits];
            if ((word.bits & bitOf(id)) != 0)
                return &calls_[word.firstCall + std::popcount(word.bits & (bitOf(id) - 1))];
        }
        return nullptr;
    }

    const std::vector<Call>& all() const { return calls_; }

private:
    static constexpr std::size_t kBits = 32;
    struct Word {
        std::uint32_t bits = 0, firstCall = 0;
        std::uint32_t covered = 0; // The calls, and the operators inside them.
    };

    static std::uint32_t bitOf(SliceId id) { return std::uint32_t{1} << id.index() % kBits; }

    bool isCovered(SliceId id) const { return id && (words_[id.index() / kBits].covered & bitOf(id)) != 0; }

    const Recording& recording_;
    std::vector<Word> words_;
    std::vector<Call> calls_;
};

} // namespace vramscope
