#pragma once

#include <QWidget>

#include "core/analysis/plan/changes.h"

class QCustomPlot;

namespace vramscope::ui {

/// A plan's curves over the recorded ones, for the steps around the peak.
class PlanPlot : public QWidget {
public:
    PlanPlot();

    /// Null empties it.
    void draw(const plan::Outcome* outcome, bool hasCache);

private:
    QCustomPlot* plot_;
};

} // namespace vramscope::ui
