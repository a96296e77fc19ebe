// What stays in memory of a lane: one piece for each page of slices or GPU work that has items in it.
#pragma once

#include "core/store/paging/paged_column.h"
#include "core/store/tables/tables.h"

namespace vramscope {

/// What a bar on the timeline is called: a module, or else a name.
class Label {
public:
    Label() = default;
    explicit Label(const Slice& slice)
        : value_(slice.module ? 2 * slice.module.raw() : 2 * slice.name.raw() + 1) {}
    explicit Label(const GpuWork& work) : value_(2 * work.name.raw() + 1) {}

    explicit operator bool() const { return value_ != 0; }
    ModuleId module() const { return value_ % 2 == 0 ? ModuleId::fromRaw(value_ / 2) : ModuleId(); }
    StringId name() const { return value_ % 2 == 1 ? StringId::fromRaw(value_ / 2) : StringId(); }
    std::uint32_t raw() const { return value_; }
    bool operator==(const Label&) const = default;

private:
    std::uint32_t value_ = 0;
};

class Lane {
public:
    struct Piece {
        TimeRange starts; // Of its first and its last item.
        LateValue<Timestamp> end;
        std::uint32_t firstPosition = 0, lastRow = 0;
        Label lastLabel;
    };

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    std::size_t pieceCount() const { return closed_.size() + (empty() ? 0 : 1); }
    const Piece& piece(std::size_t index) const { return index < closed_.size() ? closed_[index] : open_; }
    /// The end of the lane's last item, or kNever while that item runs.
    Timestamp end() const { return open_.end.get(); }

    /// How many items start before `time`, to the nearest piece. It reads no rows.
    std::size_t roughCountBefore(Timestamp time) const {
        return piece(closed_.partitionPoint([time](const Piece& each) { return each.starts.start < time; }))
            .firstPosition;
    }

    void append(std::size_t row, TimeRange range, Label label) {
        if (empty() || row / kPageRows != open_.lastRow / kPageRows) {
            if (!empty()) closed_.append(open_);
            open_.starts.start = range.start;
            open_.firstPosition = size_;
        }
        open_.starts.end = range.start;
        open_.end.set(range.end);
        open_.lastRow = static_cast<std::uint32_t>(row);
        open_.lastLabel = label;
        ++size_;
    }

    void setEnd(std::size_t row, Timestamp end) {
        const Piece& found =
            piece(row >= open_.lastRow / kPageRows * kPageRows
                      ? closed_.size()
                      : closed_.partitionPoint([row](const Piece& each) { return each.lastRow < row; }));
        if (found.lastRow == row) found.end.set(end);
    }

private:
    Column<Piece, 64> closed_;
    Piece open_;
    std::uint32_t size_ = 0;
};

} // namespace vramscope
