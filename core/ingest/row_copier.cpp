#include "core/ingest/row_copier.h"

namespace vramscope {

void RowMap::add(std::size_t from, std::size_t to, std::size_t count) {
    const Run run{static_cast<std::uint32_t>(from), static_cast<std::uint32_t>(to),
                  static_cast<std::uint32_t>(count)};
    if (count == 0) return;
    if (runs_.empty() || runs_.back().from > from) {
        runs_.insert(std::partition_point(runs_.begin(), runs_.end(),
                                          [from](const Run& each) { return each.from < from; }),
                     run);
    } else if (Run& last = runs_.back(); last.from + last.count == from && last.to + last.count == to) {
        last.count += run.count;
    } else {
        runs_.push_back(run);
    }
}

std::uint32_t RowMap::findRaw(std::size_t from) const {
    const auto run = std::partition_point(runs_.begin(), runs_.end(),
                                          [from](const Run& each) { return each.from + each.count <= from; });
    return run != runs_.end() && run->from <= from
               ? static_cast<std::uint32_t>(run->to + (from - run->from) + 1)
               : 0;
}

} // namespace vramscope
