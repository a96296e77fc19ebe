#pragma once

#include <QWidget>

#include "core/present/tables/tables.h"
#include "ui/state/diagnosis_state.h"

class QComboBox;
class QStackedWidget;
class QTabBar;
class QToolButton;

namespace vramscope::ui {

class DetailsPanel;
class FindingsPanel;
class FlamePanel;
class TablePanel;

/// The lower part of the window: a row of tabs with their controls, the chosen panel, and the details beside
/// it.
class AnswerTabs : public QWidget {
    Q_OBJECT

public:
    /// The tabs that show tables come first. Time has a choice of tables.
    enum Tab {
        Operators,
        Kernels,
        Modules,
        Sites,
        Steps,
        Idle,
        Time,
        Alive,
        Owners,
        Flame,
        Segments,
        WhatIf,
        Plan,
        Threads,
        Findings,
        Changes
    };

    AnswerTabs(ViewState& view, const DiagnosisState& diagnosis);

    static QStringList titles();
    TablePanel& tables() const { return *tables_; }
    FindingsPanel& findings() const { return *findings_; }
    DetailsPanel& details() const { return *details_; }
    void open(Tab tab);
    /// Selects the finding's subject, and sets every view to where the finding shows best.
    void showPlaceOf(const Verdict& finding);
    void showNextFinding();

private:
    void onTabChanged();
    TableKind tableOf(int tab) const;
    void refreshMoment();

    ViewState& view_;
    const DiagnosisState& diagnosis_;
    std::size_t nextFinding_ = 0;
    QTabBar* tabs_;
    QToolButton* moment_;
    QComboBox* timeTable_;
    QStackedWidget* panels_;
    TablePanel* tables_;
    FlamePanel* flame_;
    FindingsPanel* findings_;
    DetailsPanel* details_;
};

} // namespace vramscope::ui
