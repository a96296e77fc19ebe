#include "ui/shell/main_toolbar.h"

#include <QComboBox>
#include <QEvent>
#include <QLabel>
#include <QMenu>
#include <QToolButton>

#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/views/headlines.h"
#include "core/present/words/labels.h"
#include "ui/plots/theme.h"
#include "ui/shell/search_box.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

MainToolbar::MainToolbar(const Actions& actions, const Document& document, ViewState& view)
    : document_(document),
      view_(view),
      state_(new QLabel),
      title_(new QLabel),
      device_(new QComboBox),
      axis_(new QComboBox) {
    setMovable(false);
    toggleViewAction()->setVisible(false);
    setStyleSheet("QToolBar { spacing: 6px; padding: 3px; }");
    state_->setObjectName("captureState");
    title_->setTextFormat(Qt::PlainText);
    title_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    title_->installEventFilter(this);
    title_->setMinimumWidth(1); // A long command is cut, and does not push buttons out of the bar.
    device_->setObjectName("device");
    device_->setToolTip(tr("The device whose memory the plot and the tables show"));
    device_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    axis_->setObjectName("axis");
    axis_->addItems({tr("x: time"), tr("x: operator index")});

    auto* exportButton = new QToolButton;
    exportButton->setText(tr("Export ▾"));
    exportButton->setStyleSheet("QToolButton::menu-indicator { image: none; }");
    exportButton->setPopupMode(QToolButton::InstantPopup);
    exportButton->setMenu(new QMenu(exportButton));
    exportButton->menu()->addActions(actions.exports);

    addAction(actions.backToRanks);
    addActions({actions.attach, actions.launch, actions.open});
    addSeparator();
    // There is no room for all of these beside the name.
    for (QAction* action : {actions.follow, actions.census, actions.detach, actions.compare}) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        QAction* place = addWidget(button);
        connect(&document, &Document::changed, place,
                [place, &document, isForLive = action != actions.compare] {
                    place->setVisible(document.isCapturing() == isForLive);
                });
    }
    addWidget(state_);
    addWidget(title_);
    devicePlace_ = addWidget(device_);
    addWidget(axis_);
    auto* search = new SearchBox(view);
    addWidget(search);
    connect(actions.search, &QAction::triggered, search, [search] {
        search->setFocus();
        search->selectAll();
    });
    connect(actions.nextMatch, &QAction::triggered, search, [search] { search->step(1); });
    connect(actions.previousMatch, &QAction::triggered, search, [search] { search->step(-1); });
    addAction(actions.save);
    addWidget(exportButton);
    for (QToolButton* button : findChildren<QToolButton*>()) button->setAutoRaise(false);

    connect(device_, &QComboBox::activated, this,
            [this] { view_.setSpace(MemorySpace::fromNumber(device_->currentData().toInt())); });
    connect(axis_, &QComboBox::activated, this,
            [this](int index) { view_.setAxisMode(static_cast<AxisMode>(index)); });
    axis_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(&document, &Document::changed, this, &MainToolbar::refresh);
    connect(&view, &ViewState::followingChanged, this, &MainToolbar::refresh);
    connect(&view, &ViewState::viewChanged, this, &MainToolbar::refreshChoices);
}

bool MainToolbar::eventFilter(QObject*, QEvent* event) {
    if (event->type() == QEvent::Resize || event->type() == QEvent::PaletteChange) refresh();
    return false;
}

void MainToolbar::refresh() {
    const CaptureSession* session = document_.session();
    const QStringList states{tr("Waiting for PyTorch or CUDA…"),
                             view_.isFollowing() ? tr("● Live") : tr("● Live, view paused"), tr("Detached"),
                             tr("The job has ended")};
    const Theme theme(palette());
    const QColor color = document_.isCapturing() ? theme.alarm : theme.muted;
    state_->setText(session == nullptr ? QString()
                                       : QString("<b style='color:%1'>%2</b>")
                                             .arg(color.name(), states[static_cast<int>(session->state())]));
    const std::string title = printable(titleOf(view_.recording()));
    title_->setText(fontMetrics().elidedText(qt(title), Qt::ElideMiddle, title_->width()));
    title_->setToolTip(plainToolTip(view_.recording().metadata.command));
    const Recording& recording = view_.recording();
    const bool countsEvents = recording.operatorCount() == 0 && !recording.memory.empty();
    axis_->setItemText(1, countsEvents ? tr("x: event index") : tr("x: operator index"));
    axis_->setEnabled(canCountOnAxis(recording) && (countsEvents || recording.operatorCount() > 0));
    refreshChoices();
}

void MainToolbar::refreshChoices() {
    const Recording& recording = view_.recording();
    int index = 0;
    for (const auto& [device, memory] : recording.memory) {
        if (index == device_->count()) device_->addItem({});
        const std::string name = recording.deviceInfo(device).name;
        device_->setItemText(
            index, qt(spaceLabel(recording, device) + (name.empty() ? "" : " · " + name.substr(0, 24))));
        device_->setItemData(index++, device.number());
    }
    while (device_->count() > index) device_->removeItem(index);
    device_->setCurrentIndex(device_->findData(view_.space().value_or(kCpu).number()));
    devicePlace_->setVisible(index > 0);
    axis_->setCurrentIndex(view_.axis().isByIndex() ? 1 : 0);
}

} // namespace vramscope::ui
