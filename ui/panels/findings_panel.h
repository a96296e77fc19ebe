#pragma once

#include "ui/panels/text_panel.h"
#include "ui/state/diagnosis_state.h"

namespace vramscope::ui {

/// Every finding with its remedy, and what could not be looked for.
class FindingsPanel : public TextPanel {
    Q_OBJECT

public:
    FindingsPanel(const ViewState& view, const DiagnosisState& state);

    QAction* copyAction() const { return copy_; }

signals:
    void placeWanted(const vramscope::Verdict& finding);
    void replayWanted(const vramscope::Verdict& finding);

private:
    void refresh() final;

    const ViewState& view_;
    const DiagnosisState& state_;
    QAction* copy_;
    QString html_;
};

} // namespace vramscope::ui
