// Searches over indexes, for things that are sorted so that `isBefore` holds up to some index and not after
// it.
#pragma once

#include <algorithm>
#include <cstddef>

namespace vramscope {

/// The first index in [first, last) at which `isBefore` is false, or `last` if there is none.
template <class Predicate>
std::size_t firstIndexWhereNot(std::size_t first, std::size_t last, const Predicate& isBefore) {
    while (first < last) {
        const std::size_t middle = first + (last - first) / 2;
        if (isBefore(middle)) {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    return first;
}

/// The same, at a cost that grows with the distance from `first`, which suits a sweep from left to right.
template <class Predicate>
std::size_t nextIndexWhereNot(std::size_t first, std::size_t last, const Predicate& isBefore) {
    std::size_t probe = first;
    for (std::size_t stride = 1; probe < last && isBefore(probe); stride *= 2) {
        first = probe + 1;
        probe += stride;
    }
    return firstIndexWhereNot(first, std::min(probe, last), isBefore);
}

} // namespace vramscope
