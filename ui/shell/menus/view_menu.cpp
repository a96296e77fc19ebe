#include <QActionGroup>

#include "core/analysis/query/overview.h"
#include "core/present/words/labels.h"
#include "ui/panels/answer_tabs.h"
#include "ui/panels/details_panel.h"
#include "ui/panels/remembered_splitter.h"
#include "ui/plots/timeline.h"
#include "ui/shell/menus/menus.h"
#include "ui/shell/pages/recording_page.h"
#include "ui/shell/settings/appearance.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

/// A submenu that is filled as it opens, so that it shows the state of that moment.
QAction* addSubmenu(QMenu* parent, const char* name, const QString& title,
                    const std::function<void(QMenu*)>& fill) {
    QMenu* menu = parent->addMenu(title);
    menu->setObjectName(name);
    QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, fill] {
        menu->clear();
        fill(menu);
    });
    return menu->menuAction();
}

QAction* addChoice(QMenu* menu, const QString& text, bool isChosen, const std::function<void()>& choose) {
    QAction* action = addEntry(menu, "choice", text, {}, choose);
    action->setCheckable(true);
    action->setChecked(isChosen);
    return action;
}

void addOneOf(QMenu* menu, const QStringList& texts, int chosen, const std::function<void(int)>& choose) {
    QActionGroup* group = nullptr;
    for (int i = 0; i < texts.size(); ++i) {
        QAction* action = addChoice(menu, texts[i], i == chosen, [choose, i] { choose(i); });
        if (group == nullptr) group = new QActionGroup(action);
        group->addAction(action);
    }
}

void addTabs(QMenu* menu, ViewState& view, AnswerTabs& tabs) {
    static const std::map<int, Qt::Key> kKeys{
        {AnswerTabs::Operators, Qt::Key_1},    {AnswerTabs::Kernels, Qt::Key_2},
        {AnswerTabs::Modules, Qt::Key_3},      {AnswerTabs::Sites, Qt::Key_4},
        {AnswerTabs::Steps, Qt::Key_5},        {AnswerTabs::Idle, Qt::Key_6},
        {AnswerTabs::Alive, Qt::Key_7},        {AnswerTabs::Flame, Qt::Key_8},
        {AnswerTabs::Segments, Qt::Key_9},     {AnswerTabs::Owners, Qt::Key_O},
        {AnswerTabs::Findings, Qt::Key_Exclam}};
    const QStringList titles = AnswerTabs::titles();
    for (int tab = 0; tab < titles.size(); ++tab) {
        const auto key = kKeys.find(tab);
        const QKeySequence keys = key != kKeys.end() ? QKeySequence(key->second) : QKeySequence();
        addEntry(menu, "tab", titles[tab], keys,
                 [&tabs, tab] { tabs.open(static_cast<AnswerTabs::Tab>(tab)); });
    }
    QAction* changes = menu->actions()[AnswerTabs::Changes];
    changes->setEnabled(false);
    QObject::connect(&view, &ViewState::comparisonChanged, changes,
                     [changes, &view] { changes->setEnabled(view.earlierRun() != nullptr); });
}

void addDevices(QMenu* menu, ViewState& view) {
    QStringList labels;
    QList<MemorySpace> devices;
    for (const auto& [space, memory] : view.recording().memory) {
        labels << qt(spaceLabel(view.recording(), space));
        devices << space;
    }
    addOneOf(menu, labels, static_cast<int>(devices.indexOf(view.space().value_or(kCpu))),
             [&view, devices](int index) { view.setSpace(devices[index]); });
    if (devices.isEmpty()) menu->addAction(QObject::tr("No memory was recorded"))->setEnabled(false);
}

void addMemoryEntries(QMenu* menu, ViewState& view) {
    addSubmenu(menu, "devices", QObject::tr("&Device"),
               [&view](QMenu* choices) { addDevices(choices, view); });
    addSubmenu(menu, "curves", QObject::tr("&Curves"), [&view](QMenu* choices) {
        for (const Series series : kAllSeries)
            addChoice(choices, nameOf(series), view.isShown(series),
                      [&view, series] { view.setShown(series, !view.isShown(series)); });
    });
    addSubmenu(menu, "colorings", QObject::tr("C&olour the blocks"), [&view](QMenu* choices) {
        const auto coloring = view.blockColoring();
        addOneOf(choices, groupByTitles(), coloring ? static_cast<int>(*coloring) : -1,
                 [&view](int index) { view.setBlockColoring(static_cast<GroupBy>(index)); });
    });
    addEntry(menu, "blocks", QObject::tr("Switch the &blocks on or off"), Qt::Key_B, [&view] {
        view.setBlockColoring(view.blockColoring() ? std::nullopt : std::optional(GroupBy::Site));
    });
}

} // namespace

QList<QAction*> fillViewMenu(QMenu* menu, QWidget& window, ViewState& view, RecordingPage& page) {
    addTabs(menu->addMenu(QObject::tr("&Tab")), view, page.tabs());
    addSubmenu(menu, "axes", QObject::tr("A&xis"), [&view](QMenu* choices) {
        addOneOf(choices, {QObject::tr("Time"), QObject::tr("Operator or event index")},
                 view.axis().isByIndex() ? 1 : 0,
                 [&view](int index) { view.setAxisMode(static_cast<AxisMode>(index)); });
        choices->actions().constLast()->setEnabled(canCountOnAxis(view.recording()));
    });
    menu->addSeparator();
    addMemoryEntries(menu, view);
    menu->addSeparator();
    addEntry(menu, "collapseAll", QObject::tr("Collapse all trac&ks"), Qt::Key_BracketLeft,
             [&page] { page.timeline().collapseAll(true); });
    addEntry(menu, "expandAll", QObject::tr("&Expand all tracks"), Qt::Key_BracketRight,
             [&page] { page.timeline().collapseAll(false); });
    menu->addAction(page.tabs().details().libraryFramesAction());
    QList<QAction*> needRecording = menu->actions();
    menu->addSeparator();
    addSubmenu(menu, "appearances", QObject::tr("&Appearance"), [](QMenu* choices) {
        addOneOf(choices, {QObject::tr("As the &system"), QObject::tr("&Light"), QObject::tr("&Dark")},
                 static_cast<int>(chosenAppearance()),
                 [](int index) { chooseAppearance(static_cast<Appearance>(index)); });
    });
    addEntry(menu, "resetLayout", QObject::tr("&Reset the layout"), {}, [&window] {
        RememberedSplitter::forgetAll();
        RememberedSplitter::useSharesIn(window);
    });
    return needRecording;
}

} // namespace vramscope::ui
