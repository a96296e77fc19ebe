#include "ui/panels/answer_tabs.h"

#include <QApplication>
#include <QBoxLayout>
#include <QComboBox>
#include <QProxyStyle>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/search.h"
#include "core/analysis/memory/sites.h"
#include "core/present/words/labels.h"
#include "ui/panels/details_panel.h"
#include "ui/panels/diff_panel.h"
#include "ui/panels/findings_panel.h"
#include "ui/panels/flame_panel.h"
#include "ui/panels/plan_panel.h"
#include "ui/panels/remembered_splitter.h"
#include "ui/panels/segment_panel.h"
#include "ui/panels/table_panel.h"
#include "ui/panels/threads_panel.h"
#include "ui/panels/what_if_panel.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

/// With the usual padding, the tabs and their controls do not fit in 1,280 pixels.
class NarrowTabs : public QProxyStyle {
public:
    explicit NarrowTabs(QObject* parent) : QProxyStyle(QApplication::style()->name()) { setParent(parent); }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        return metric == PM_TabBarTabHSpace ? 10 : QProxyStyle::pixelMetric(metric, option, widget);
    }
};

} // namespace

AnswerTabs::AnswerTabs(ViewState& view, const DiagnosisState& diagnosis)
    : view_(view),
      diagnosis_(diagnosis),
      tabs_(new QTabBar),
      moment_(new QToolButton),
      timeTable_(new QComboBox),
      panels_(new QStackedWidget),
      tables_(new TablePanel(view)),
      flame_(new FlamePanel(view)),
      findings_(new FindingsPanel(view, diagnosis)),
      details_(new DetailsPanel(view)) {
    for (const QString& title : titles()) tabs_->addTab(title);
    tabs_->setStyle(new NarrowTabs(this));
    tabs_->setDrawBase(false);
    tabs_->setUsesScrollButtons(false);
    timeTable_->setObjectName("timeTable");
    for (const auto& [title, kind] : {std::pair(tr("Critical path"), TableKind::Path),
                                      {tr("Python lines"), TableKind::Python},
                                      {tr("Roofline"), TableKind::Roofline},
                                      {tr("Collectives"), TableKind::Collectives},
                                      {tr("CUDA graphs"), TableKind::Graphs}})
        timeTable_->addItem(title, static_cast<int>(kind));
    moment_->setObjectName("moment");
    moment_->setToolTip(
        tr("Point at a plot to see that moment, and click there to keep it. Click here for the peak."));
    for (QWidget* panel : std::initializer_list<QWidget*>{
             tables_, flame_, new SegmentPanel(view), new WhatIfPanel(view), new PlanPanel(view),
             new ThreadsPanel(view), findings_, new DiffPanel(view)})
        panels_->addWidget(panel);

    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 0, 4, 0);
    row->setSpacing(6);
    row->addWidget(tabs_);
    row->addWidget(moment_);
    row->addWidget(timeTable_);
    row->addWidget(flame_->controls());
    row->addWidget(tables_->controls(), 1000);
    row->addStretch(1);
    auto* splitter = new RememberedSplitter(Qt::Horizontal, {panels_, details_});
    splitter->arrange("details", {6800, 3200});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 0, 0);
    layout->setSpacing(2);
    layout->addLayout(row);
    layout->addWidget(splitter, 1);

    connect(tabs_, &QTabBar::currentChanged, this, &AnswerTabs::onTabChanged);
    connect(timeTable_, &QComboBox::currentIndexChanged, this, &AnswerTabs::onTabChanged);
    connect(moment_, &QToolButton::clicked, this, [this] { view_.pin(std::nullopt); });
    connect(&view, &ViewState::momentChanged, this, &AnswerTabs::refreshMoment);
    connect(&view, &ViewState::replaced, this, [this] {
        nextFinding_ = 0;
        tabs_->setTabText(Sites,
                          hasCategoriesForSites(view_.recording()) ? tr("Categories") : tr("Call sites"));
        const Recording& recording = view_.recording();
        const bool hasOnlyStacks =
            !recording.threadDumps.empty() && recording.operatorCount() == 0 && !view_.isLive();
        open(recording.metadata.source.isMessageLog ? Findings
             : hasOnlyStacks                        ? Threads
                                                    : static_cast<Tab>(leadingTable(recording)));
        refreshMoment();
    });
    tabs_->setTabVisible(Changes, false);
    connect(&view, &ViewState::comparisonChanged, this, [this] {
        tabs_->setTabVisible(Changes, view_.earlierRun() != nullptr);
        tabs_->updateGeometry();
        if (view_.earlierRun()) open(Changes);
    });
    connect(&diagnosis, &DiagnosisState::changed, this, [this, &diagnosis] {
        const std::size_t count = diagnosis.diagnosis() ? diagnosis.diagnosis()->troubles() : 0;
        tabs_->setTabText(Findings, count > 0 ? tr("Findings (%1)").arg(count) : tr("Findings"));
    });
    connect(findings_, &FindingsPanel::placeWanted, this, &AnswerTabs::showPlaceOf);
    connect(findings_, &FindingsPanel::replayWanted, this, [this](const Verdict& finding) {
        view_.setSpace(finding.space);
        open(WhatIf);
    });
    onTabChanged();
}

QStringList AnswerTabs::titles() {
    return {tr("Operators"), tr("Kernels"), tr("Modules"),  tr("Call sites"), tr("Steps"),    tr("Idle"),
            tr("Time"),      tr("Alive"),   tr("Owners"),   tr("Flame"),      tr("Segments"), tr("What if"),
            tr("Plan"),      tr("Threads"), tr("Findings"), tr("Changes")};
}

void AnswerTabs::open(Tab tab) {
    tabs_->setCurrentIndex(tab);
}

TableKind AnswerTabs::tableOf(int tab) const {
    return tab == Alive    ? TableKind::Alive
           : tab == Owners ? TableKind::Owners
                           : static_cast<TableKind>(tab == Time ? timeTable_->currentData().toInt() : tab);
}

void AnswerTabs::onTabChanged() {
    const int tab = tabs_->currentIndex();
    if (tab != WhatIf) view_.setPrediction(nullptr);
    if (tab <= Owners) tables_->setKind(tableOf(tab));
    timeTable_->setVisible(tab == Time);
    tables_->controls()->setVisible(tab <= Owners);
    flame_->controls()->setVisible(tab == Flame);
    moment_->setVisible((tab >= Alive && tab <= Segments) || tab == Threads);
    details_->setVisible(tab != WhatIf && tab != Plan && tab != Threads && tab != Changes);
    panels_->setCurrentIndex(std::max(0, tab - Owners));
    refreshMoment();
}

void AnswerTabs::refreshMoment() {
    const auto time = view_.moment();
    const bool isCensus = tabs_->currentIndex() == Owners, isDump = tabs_->currentIndex() == Threads;
    moment_->setText(time ? (isCensus || isDump ? tr("Near %1") : tr("At %1"))
                                .arg(qt(momentLabel(view_.recording(), *time)))
                     : isCensus ? tr("Last census")
                     : isDump   ? tr("Last look")
                                : tr("At the peak"));
    // The label is as wide as its longest text, so that the row stays still as the cursor moves.
    moment_->setMinimumWidth(fontMetrics().horizontalAdvance("Near 000.000000 s") + 12);
}

void AnswerTabs::showNextFinding() {
    const auto& diagnosis = diagnosis_.diagnosis();
    if (!diagnosis || diagnosis->findings.empty()) return open(Findings);
    showPlaceOf(Verdict(diagnosis->findings[nextFinding_++ % diagnosis->findings.size()]));
}

void AnswerTabs::showPlaceOf(const Verdict& finding) {
    if (finding.view == Verdict::View::Threads) {
        view_.pin(std::nullopt);
        return open(Threads);
    }
    if (finding.view == Verdict::View::PythonLines) {
        timeTable_->setCurrentIndex(timeTable_->findData(static_cast<int>(TableKind::Python)));
        return open(Time);
    }
    if (finding.range) {
        // Show the range with its own length on either side, so that the user can compare it with its
        // surroundings.
        const Duration length = finding.range->duration();
        view_.showAround({finding.range->start - length, finding.range->end + length});
        view_.select(finding.event);
        return open(finding.view == Verdict::View::Steps ? Steps : Idle);
    }
    if (!finding.subject) return open(Findings); // The host has no curve.
    view_.setSpace(finding.space);
    const Recording& recording = view_.recording();
    const SpaceMemory& memory = *view_.memory();
    const TimeRange visible = view_.visible();
    if (finding.spansRecording || !visible.contains(finding.time) ||
        !visible.contains(memory.events[finding.subject].time))
        view_.showAll();
    view_.pin(finding.view == Verdict::View::BlocksAtPeak ? std::nullopt : std::optional(finding.time));
    view_.select(MemoryEventRef{finding.space, finding.subject});
    if (lackOfBlocks(recording, finding.space)) return;
    const bool isOfOwner = finding.view == Verdict::View::Owners;
    view_.setBlockColoring(isOfOwner ? GroupBy::Owner : GroupBy::Site);
    view_.setQuery(finding.showsSiteAlone ? queryFor(recording, *finding.site) : "");
    if (isOfOwner) return open(Owners);
    open(finding.isInSegments && !lackOfSegments(recording, finding.space) ? Segments : Alive);
}

} // namespace vramscope::ui
