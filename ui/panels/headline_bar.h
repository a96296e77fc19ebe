#pragma once

#include <QLabel>
#include <QTimer>

#include "core/analysis/overview.h"
#include "ui/state/view_state.h"

class QHBoxLayout;

namespace vramscope::ui {

/// The peaks, step time and retry and OOM counts, and what is missing or estimated.
class HeadlineBar : public QWidget {
    Q_OBJECT

public:
    explicit HeadlineBar(ViewState& view);

private:
    void recompute();
    void showHeadlines(const std::vector<Headline>& headlines);
    void showWarnings();

    ViewState& view_;
    QHBoxLayout* cardLayout_;
    std::vector<QLabel*> cards_;
    QLabel* warnings_;
    std::optional<int> device_;
    QTimer throttle_;
    LatestJob job_{this};
};

} // namespace vramscope::ui
