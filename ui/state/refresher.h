#pragma once

#include <QEvent>
#include <QWidget>

#include "ui/state/view_state.h"

namespace vramscope::ui {

/// Refreshes a panel that shows one moment's memory, when that changes and the panel can be seen.
class Refresher : public QObject {
public:
    Refresher(QWidget* panel, const ViewState& view, std::function<void()> refresh)
        : QObject(panel), panel_(panel), timer_(std::move(refresh)) {
        for (const auto signal : {&ViewState::replaced, &ViewState::momentChanged, &ViewState::viewChanged})
            connect(&view, signal, this, &Refresher::request);
        connect(&view, &ViewState::grew, this, [this] {
            if (panel_->isVisible() && !timer_.isActive()) timer_.start(kWhileLiveMs);
        });
        panel->installEventFilter(this);
    }

    void request() {
        if (panel_->isVisible()) timer_.start(0);
    }

protected:
    bool eventFilter(QObject*, QEvent* event) override {
        if (event->type() == QEvent::Show) timer_.start(0);
        return false;
    }

private:
    static constexpr int kWhileLiveMs = 500;

    QWidget* panel_;
    Delay timer_;
};

} // namespace vramscope::ui
