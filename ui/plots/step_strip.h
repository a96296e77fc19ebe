#pragma once

#include <QWidget>

#include "ui/state/view_state.h"

namespace vramscope::ui {

/// A bar for each step of the whole recording, as tall as the step was long. The visible ones are
/// highlighted, and clicking or dragging over bars shows those steps.
class StepStrip : public QWidget {
    Q_OBJECT

public:
    explicit StepStrip(ViewState& view);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    /// When there are more steps than fit, a bar stands for several and shows the longest.
    struct Bars {
        std::size_t stepsEach = 1;
        std::size_t stepsSeen = 0;
        std::vector<std::size_t> longest;
    };

    void updateBars();
    double barWidth() const;
    std::optional<std::size_t> stepAt(int x) const;

    ViewState& view_;
    Bars bars_;
    StepKind kind_ = StepKind::Count;
    std::optional<std::size_t> pressed_;
};

} // namespace vramscope::ui
