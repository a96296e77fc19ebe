#pragma once

#include <QWidget>

#include "core/analysis/plan/options.h"
#include "ui/state/view_state.h"

class QComboBox;
class QTextBrowser;

namespace vramscope::ui {

class PlanControls;
class PlanPlot;

/// Predicts the memory after the changes in its form, from the recording and the run that it is compared
/// with.
class PlanPanel : public QWidget {
    Q_OBJECT

public:
    explicit PlanPanel(ViewState& view);

signals:
    void drawn();

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// Keeps alive what the planner reads.
    struct Source {
        std::vector<RecordingPtr> recordings;
        std::unique_ptr<plan::Planner> planner;
    };

    void forget();
    void prepareIfStale();
    void prepare();
    void findOptions();
    void predict(bool findsLargest);
    void showOutcome(const plan::Outcome& outcome);
    void showProblem(const std::string& problem);

    ViewState& view_;
    PlanControls* controls_;
    PlanPlot* plot_;
    QComboBox* suggestions_;
    QTextBrowser* text_;
    std::shared_ptr<const Source> source_;
    std::vector<plan::Outcome> options_;
    std::optional<std::int64_t> capacityOfOptions_;
    std::optional<std::pair<std::optional<MemorySpace>, std::size_t>>
        prepared_; // The device, and how many events it had.
    LatestJob job_{this}, optionsJob_{this};
};

} // namespace vramscope::ui
