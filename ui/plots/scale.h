#pragma once

#include "ui/state/view_state.h"

class QPainter;

namespace vramscope::ui {

struct Theme;

/// Converts between time and a plot's x coordinate. Every plot has the same margins, so they line up.
class Scale {
public:
    static constexpr int kLeft = 168;
    static constexpr int kRightMargin = 14;

    Scale(const ViewState& view, int widgetWidth);

    int width() const { return width_; }
    int right() const { return kLeft + width_; }
    double firstValue() const { return first_; }
    double lastValue() const { return last_; }
    /// Clamped to a little beyond the plot, where drawing stays exact.
    double xOf(Timestamp time) const;
    Timestamp timeAt(double x) const;
    /// The times between `columns` equal columns.
    std::vector<Timestamp> edges(int columns) const;

private:
    Axis axis_;
    int width_;
    double first_, last_;
};

/// Draws what all plots share: gaps, the marked range and the cursor.
void drawSharedOverlays(QPainter& painter, const ViewState& view, const Scale& scale, const Theme& theme,
                        int top, int bottom);

/// Visits the rows that overlap the range, or returns false if there are more than `limit`.
template <class Row, class Visit>
bool forEachVisible(const Column<Row>& rows, TimeRange range, std::size_t limit, const Visit& visit) {
    const std::size_t first =
        rows.partitionPoint([&](const Row& row) { return row.range.end < range.start; });
    const std::size_t last =
        rows.partitionPoint([&](const Row& row) { return row.range.start <= range.end; }, first);
    if (last - first > limit) return false;
    for (std::size_t i = first; i < last; ++i) visit(i, rows[i]);
    return true;
}

} // namespace vramscope::ui
