#pragma once

#include <QLabel>

#include "core/analysis/query/overview.h"
#include "core/present/views/headlines.h"
#include "ui/state/diagnosis_state.h"

class QHBoxLayout;
class QPushButton;

namespace vramscope::ui {

/// The peaks, step time and retry and OOM counts, the most urgent finding, and what is missing or estimated.
class HeadlineBar : public QWidget {
    Q_OBJECT

public:
    HeadlineBar(ViewState& view, const DiagnosisState& diagnosis);

signals:
    void placeWanted(const vramscope::Verdict& finding);
    void notesWanted();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void recompute();
    void showHeadlines(const std::vector<Headline>& headlines);
    void buildBanner();
    void refreshBanner();
    void addRemedyIfItFits(const Verdict& finding);
    std::vector<std::string> warnings() const;

    ViewState& view_;
    const DiagnosisState& diagnosis_;
    QHBoxLayout* cardLayout_;
    std::vector<QLabel*> cards_;
    QWidget* banner_;
    QLabel* message_;
    QPushButton *show_, *notes_;
    std::optional<MemorySpace> space_;
    Delay throttle_{[this] { recompute(); }};
    LatestJob job_{this};
};

} // namespace vramscope::ui
