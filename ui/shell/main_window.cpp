#include "ui/shell/main_window.h"

#include <QCloseEvent>
#include <QFileInfo>
#include <QLabel>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>

#include "core/base/text.h"
#include "ui/dialogs/prompts.h"
#include "ui/plots/theme.h"
#include "ui/shell/main_toolbar.h"
#include "ui/shell/pages/ranks_page.h"
#include "ui/shell/pages/recording_page.h"
#include "ui/shell/pages/start_page.h"
#include "ui/state/failures.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QStringList droppedFiles(const QDropEvent& event) {
    QStringList paths;
    for (const QUrl& url : event.mimeData()->urls()) paths << url.toLocalFile();
    return paths.size() <= 2 && !paths.contains(QString()) ? paths : QStringList();
}

} // namespace

MainWindow::MainWindow()
    : page_(new RecordingPage(view_)),
      ranks_(new RanksPage),
      exports_(this, document_, view_, *page_, *ranks_),
      commands_(this, document_, view_, *page_, *ranks_, exports_),
      actions_(*this, commands_, exports_, view_, *page_),
      toolbar_(new MainToolbar(actions_, document_, view_)),
      pages_(new QStackedWidget),
      status_(new QLabel) {
    auto* start = new StartPage({actions_.attach, actions_.launch, actions_.open, actions_.openFolder},
                                actions_.sample);
    pages_->addWidget(start);
    pages_->addWidget(page_);
    pages_->addWidget(ranks_);
    setCentralWidget(pages_);
    addToolBar(toolbar_);
    status_->setObjectName("status");
    status_->setTextFormat(Qt::PlainText);
    status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    statusBar()->addWidget(status_, 1);
    setAcceptDrops(true);
    resize(QSize(1500, 940).boundedTo(screen()->availableSize()));
    restoreGeometry(QSettings().value("geometry").toByteArray());

    connect(start, &StartPage::fileChosen, this, [this](const QString& path) { commands_.open({path}); });
    connect(&exports_, &Exports::wrote, this,
            [this](const QString& path) { statusBar()->showMessage(tr("Wrote %1").arg(path), 5000); });
    connect(actions_.openRanks, &QAction::triggered, ranks_, &RanksPage::openChosenRanks);
    connect(&document_, &Document::changed, this, &MainWindow::refresh);
    connect(&view_, &ViewState::followingChanged, this, &MainWindow::refresh);
    connect(&view_, &ViewState::comparisonChanged, this, &MainWindow::refresh);
    connect(ranks_, &RanksPage::folderChanged, this, &MainWindow::refresh);
    connect(
        &document_, &Document::failed, this, [this](const QString& message) { showError(this, message); },
        Qt::QueuedConnection);
    showFailures();
    refresh();
}

/// In the status bar, since a view that fails may do so again each time that it is drawn.
void MainWindow::showFailures() {
    auto* label = new QLabel;
    label->setObjectName("failure");
    label->setTextFormat(Qt::RichText);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    statusBar()->insertWidget(0, label, 8);
    label->hide();
    connect(&Failures::instance(), &Failures::recordingLost, this,
            [this](const QString& why) { document_.abandon(why); });
    connect(&Failures::instance(), &Failures::workFailed, label, [label](const QString& why) {
        const std::string text = tr("A view could not be brought up to date. %1").arg(why).toStdString();
        label->setText("<b style='color:" + Theme(label->palette()).alarm.name() + "'>" + escaped(text) +
                       "</b>");
        label->setToolTip(plainToolTip(text));
        label->show();
    });
    connect(&view_, &ViewState::replaced, label, &QWidget::hide);
}

// Child widgets are deleted after our members, and these two refer to them.
MainWindow::~MainWindow() {
    // A widget that dies under the pointer sends mouse events, which must reach no half-destroyed view.
    view_.blockSignals(true);
    hide();
    delete toolbar_;
    delete pages_;
}

void MainWindow::refresh() {
    const bool isOpen = document_.isOpen();
    const Folder* folder = ranks_->folder().get();
    pages_->setCurrentIndex(isOpen ? 1 : folder != nullptr ? 2 : 0);
    actions_.close->setEnabled(isOpen || folder != nullptr);
    actions_.exports.first()->setEnabled(isOpen || folder != nullptr);
    actions_.openRanks->setVisible(!isOpen && folder != nullptr);
    actions_.backToRanks->setVisible(isOpen && folder != nullptr);
    actions_.endComparison->setVisible(view_.earlierRun() != nullptr);
    toolbar_->setVisible(isOpen);
    for (QAction* action : actions_.needRecording) action->setEnabled(isOpen);
    actions_.join->setEnabled(document_.canJoin());
    actions_.detach->setEnabled(document_.isCapturing());
    actions_.census->setEnabled(document_.isCapturing() && commands_.takesCensuses());
    actions_.follow->setEnabled(document_.isCapturing());
    actions_.follow->setChecked(view_.isFollowing());
    QStringList names;
    for (const QString& path : document_.paths()) names << QFileInfo(path).fileName();
    const QString name = names.isEmpty() ? tr("Unsaved capture") : names.join(" + ");
    setWindowTitle(isOpen              ? name + "[*] – vramscope"
                   : folder != nullptr ? ranks_->name() + "[*] – vramscope"
                                       : "vramscope[*]");
    setWindowModified(document_.isUnsaved());
    status_->setText(isOpen ? statusText() : QString());
}

QString MainWindow::statusText() const {
    const Recording& recording = view_.recording();
    const Metadata& metadata = recording.metadata;
    QStringList parts{metadata.hasTime ? qt(formatDuration(recording.range.duration())) : tr("no times"),
                      qt(formatCount(static_cast<std::int64_t>(recording.eventCount()), "event"))};
    if (metadata.isImported()) {
        parts.prepend(qt(metadata.sourceFormat).replace('_', ' '));
    } else {
        parts << (recording.droppedEvents == 0
                      ? tr("none dropped")
                      : tr("%1 dropped").arg(qt(formatCount(recording.droppedEvents))));
    }
    if (metadata.allocator && !metadata.allocator->text.empty()) parts << qt(metadata.allocator->text);
    if (!metadata.pools.empty()) parts << qt(formatCount(std::ssize(metadata.pools), "private pool"));
    for (const auto& [name, version] : recording.metadata.versions) parts << qt(name) + " " + qt(version);
    if (const CaptureSession* session = document_.session(); session != nullptr && document_.isUnsaved()) {
        const std::string problem = session->fileProblem();
        parts
            << (problem.empty()
                    ? tr("unsaved, %1").arg(qt(formatBytes(static_cast<std::int64_t>(session->fileBytes()))))
                    : tr("only in memory, so save it elsewhere. %1").arg(qt(problem)));
    }
    return parts.join(" · ");
}

void MainWindow::closeEvent(QCloseEvent* event) {
    QSettings().setValue("geometry", saveGeometry());
    event->setAccepted(commands_.close());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (!droppedFiles(*event).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    // Later, so that a dialog does not hold up the program that the file was dragged from.
    QTimer::singleShot(0, this, [this, paths = droppedFiles(*event)] { commands_.open(paths); });
}

} // namespace vramscope::ui
