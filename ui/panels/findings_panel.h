#pragma once

#include <QTextBrowser>

#include "ui/state/diagnosis_state.h"

namespace vramscope::ui {

/// Every finding with its remedy, and what could not be looked for.
class FindingsPanel : public QTextBrowser {
    Q_OBJECT

public:
    FindingsPanel(const ViewState& view, const DiagnosisState& state);

signals:
    void placeWanted(const vramscope::Finding& finding);
    void replayWanted(const vramscope::Finding& finding);

protected:
    void changeEvent(QEvent* event) override;

private:
    void refresh();

    const ViewState& view_;
    const DiagnosisState& state_;
    QString html_;
};

} // namespace vramscope::ui
