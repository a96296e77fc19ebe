#pragma once

#include "core/present/words/threads.h"
#include "ui/panels/text_panel.h"
#include "ui/plots/theme.h"
#include "ui/state/view_state.h"

namespace vramscope::ui {

/// Every thread's stack near the chosen moment. Equal stacks are shown once, with all who have them.
class ThreadsPanel : public TextPanel {
    Q_OBJECT

public:
    explicit ThreadsPanel(const ViewState& view);

private:
    void refresh() final;

    const ViewState& view_;
    QString html_;
};

QString threadsHtml(const std::vector<ThreadGroup>& groups, const Theme& theme);

} // namespace vramscope::ui
