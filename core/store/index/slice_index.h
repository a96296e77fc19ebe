#pragma once

#include "core/store/paging/paged_column.h"
#include "core/store/tables/tables.h"

namespace vramscope {

/// Finds slices by time and operators by number, reading one page of slices.
class SliceIndex {
public:
    using Slices = PagedColumn<Slice>;

    /// To be called after each append.
    void update(const Slices& slices, const Slice& newest) {
        if ((slices.size() - 1) % kPageRows == 0) pageStarts_.append(newest.start);
        if ((slices.size() - 1) % kGroupRows == 0) operatorsBeforeGroup_.append(operators_);
        operators_ += newest.isOperator() ? 1 : 0;
    }

    std::size_t operatorCount() const { return operators_; }

    std::size_t pagesBefore(Timestamp time) const {
        return pageStarts_.partitionPoint([time](Timestamp start) { return start < time; });
    }

    std::size_t countBefore(const Slices& slices, Timestamp time) const {
        const std::size_t pages = pagesBefore(time);
        if (pages == 0) return 0;
        return firstIndexWhereNot((pages - 1) * kPageRows, std::min(pages * kPageRows, slices.size()),
                                  [&](std::size_t i) { return slices[i].start < time; });
    }

    /// Among the first `count` slices.
    std::size_t operatorsAmong(const Slices& slices, std::size_t count) const {
        if (count == slices.size()) return operators_;
        std::size_t operators = operatorsBeforeGroup_[count / kGroupRows];
        for (std::size_t i = count / kGroupRows * kGroupRows; i < count; ++i)
            operators += slices[i].isOperator() ? 1 : 0;
        return operators;
    }

    SliceId operatorAt(const Slices& slices, std::size_t number) const {
        const std::size_t group = operatorsBeforeGroup_.partitionPoint([number](std::uint32_t before) {
            return before <= number;
        }) - 1;
        std::size_t row = group * kGroupRows;
        for (std::size_t skip = number - operatorsBeforeGroup_[group];
             !slices[row].isOperator() || skip-- > 0;)
            ++row;
        return SliceId(row);
    }

private:
    static constexpr std::size_t kGroupRows = 128;

    Column<Timestamp> pageStarts_;
    Column<std::uint32_t> operatorsBeforeGroup_;
    std::uint32_t operators_ = 0;
};

} // namespace vramscope
