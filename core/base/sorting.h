#pragma once

#include <algorithm>
#include <iterator>

namespace vramscope {

/// A stable sort that takes little more than one pass where the rows come in sorted runs, or each is near its
/// place, as events are. At worst it is a merge sort.
template <class Iterator, class Less>
void sortNearlySorted(Iterator first, Iterator last, const Less& less) {
    constexpr std::ptrdiff_t kFewRows = 32;
    if (last - first <= kFewRows) {
        for (Iterator row = first; row != last; ++row) {
            if (row != first && less(*row, *std::prev(row)))
                std::rotate(std::upper_bound(first, row, *row, less), row, std::next(row));
        }
        return;
    }
    const Iterator middle = first + (last - first) / 2;
    sortNearlySorted(first, middle, less);
    sortNearlySorted(middle, last, less);
    if (!less(*middle, *std::prev(middle))) return;
    // Only the rows where the halves overlap take part.
    std::inplace_merge(std::upper_bound(first, middle, *middle, less), middle,
                       std::lower_bound(middle, last, *std::prev(middle), less), less);
}

template <class Rows, class Less>
void sortNearlySorted(Rows& rows, const Less& less) {
    sortNearlySorted(rows.begin(), rows.end(), less);
}

} // namespace vramscope
