#include "ui/dialogs/attach_dialog.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QTreeWidget>

#include "capture/host/remote/remote.h"
#include "core/base/text.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

enum ListColumn { kPid, kUser, kKind, kRank, kGpuMemory, kHostMemory, kCommand, kColumns };

QString kindOf(const ProcessInfo& process) {
    if (!process.torchLibrary.empty()) return process.usesCuda ? "PyTorch, CUDA" : "PyTorch";
    return process.usesCuda ? "CUDA" : process.isPython ? "Python" : "";
}

} // namespace

AttachDialog::AttachDialog(QWidget* parent)
    : QDialog(parent),
      host_(new QLineEdit),
      status_(new QLabel),
      filter_(new QLineEdit),
      list_(new QTreeWidget),
      level_(new QComboBox),
      budget_(new QCheckBox(tr("Sample steps, and slow the job by at most 1%"))),
      buttons_(new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel)) {
    setWindowTitle(tr("Attach to process"));
    resize(940, 480);
    filter_->setPlaceholderText(tr("Filter by pid, user or command"));
    filter_->setClearButtonEnabled(true);
    host_->setObjectName("host");
    host_->setPlaceholderText(tr("This machine, user@host, docker://NAME or pod://NAME"));
    host_->setToolTip(tr("A pod may also be pod://NAMESPACE/POD, or pod://NAMESPACE/POD/CONTAINER."));
    host_->setFixedWidth(400);
    status_->setTextFormat(Qt::PlainText);
    status_->setWordWrap(true);
    status_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    status_->hide();
    list_->setHeaderLabels(
        {tr("Pid"), tr("User"), tr("Uses"), tr("Rank"), tr("GPU memory"), tr("Host memory"), tr("Command")});
    list_->setRootIsDecorated(false);
    list_->setUniformRowHeights(true);
    list_->setTextElideMode(Qt::ElideMiddle);
    for (int column = 0; column < kCommand; ++column)
        list_->header()->setSectionResizeMode(column, QHeaderView::ResizeToContents);
    QPushButton* attach = buttons_->button(QDialogButtonBox::Ok);
    attach->setText(tr("Attach"));
    attach->setEnabled(false);

    auto* bottom = new QHBoxLayout;
    level_->addItems({tr("Record memory only, which costs the job least"),
                      tr("Record memory, operators and kernels"),
                      tr("Record shapes too, for FLOPs and MFU")});
    level_->setCurrentIndex(static_cast<int>(CaptureLevel::Operators));
    bottom->addWidget(level_);
    bottom->addWidget(budget_);
    bottom->addWidget(buttons_);
    auto* layout = new QVBoxLayout(this);
    auto* top = new QHBoxLayout;
    top->addWidget(filter_, 1);
    top->addWidget(new QLabel(tr("Host")));
    top->addWidget(host_);
    layout->addLayout(top);
    layout->addWidget(status_);
    layout->addWidget(list_);
    layout->addLayout(bottom);

    connect(host_, &QLineEdit::editingFinished, this, &AttachDialog::changeHost);
    connect(filter_, &QLineEdit::textChanged, this, &AttachDialog::applyFilter);
    connect(list_, &QTreeWidget::currentItemChanged, this,
            [this, attach] { attach->setEnabled(pid() != 0); });
    connect(list_, &QTreeWidget::itemDoubleClicked, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(&refresh_, &QTimer::timeout, this, &AttachDialog::reload);
    refresh_.start(2000);
    reload();
}

pid_t AttachDialog::pid() const {
    return list_->currentItem() != nullptr ? list_->currentItem()->text(kPid).toInt() : 0;
}

CaptureLevel AttachDialog::level() const {
    return static_cast<CaptureLevel>(level_->currentIndex());
}

double AttachDialog::budget() const {
    return budget_->isChecked() ? 1 : 0;
}

void AttachDialog::keyPressEvent(QKeyEvent* event) {
    // In the host field, Enter lists that host's processes, and must not also accept the dialog.
    if (!host_->hasFocus() || event->key() == Qt::Key_Escape) QDialog::keyPressEvent(event);
}

void AttachDialog::changeHost() {
    const std::string host = host_->text().trimmed().toStdString();
    // A remote list is not kept fresh, since each takes a login. Enter asks again.
    if (host == listedHost_ && !host_->hasFocus()) return;
    listedHost_ = host;
    list_->clear();
    status_->setText(tr("Connecting to %1…").arg(qt(host)));
    status_->setVisible(!host.empty());
    host.empty() ? refresh_.start() : refresh_.stop();
    reload();
}

void AttachDialog::reload() {
    using Answer = std::pair<std::vector<ProcessInfo>, std::string>;
    const auto list = [host = listedHost_] {
        try {
            return Answer(host.empty() ? listProcesses() : listProcessesOn({host}), "");
        } catch (const Error& error) {
            return Answer({}, error.what());
        }
    };
    job_.submit(list, [this, host = listedHost_](const Answer& answer) {
        if (host != listedHost_) return;
        status_->setText(qt(answer.second));
        status_->setVisible(!answer.second.empty());
        showProcesses(answer.first);
    });
}

void AttachDialog::showProcesses(const std::vector<ProcessInfo>& processes) {
    const pid_t chosen = pid();
    const int scroll = list_->verticalScrollBar()->value();
    list_->clear();
    for (const ProcessInfo& process : processes) {
        auto* item = new QTreeWidgetItem(
            list_, {QString::number(process.pid), qt(process.user), kindOf(process),
                    process.rank ? QString::number(*process.rank) : "",
                    process.gpuBytes ? qt(formatBytes(*process.gpuBytes)) : "",
                    qt(formatBytes(process.residentBytes)), qt(printable(process.command))});
        item->setToolTip(kCommand, plainToolTip(process.command.substr(0, 2000)));
        for (const int column : {kPid, kRank, kGpuMemory, kHostMemory})
            item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        for (int column = 0; column < kColumns && !process.isAttachable(); ++column) {
            item->setForeground(column, palette().brush(QPalette::Disabled, QPalette::Text));
        }
        if (process.pid == chosen) list_->setCurrentItem(item);
    }
    applyFilter();
    list_->verticalScrollBar()->setValue(scroll);
}

void AttachDialog::applyFilter() {
    const QString filter = filter_->text().trimmed();
    QTreeWidgetItem* best = nullptr;
    for (int row = 0; row < list_->topLevelItemCount(); ++row) {
        QTreeWidgetItem* item = list_->topLevelItem(row);
        const QStringList texts{item->text(kPid), item->text(kUser), item->text(kKind), item->text(kCommand)};
        item->setHidden(!texts.join(' ').contains(filter, Qt::CaseInsensitive));
        if (!item->isHidden() && (best == nullptr || item->text(kPid) == filter)) best = item;
    }
    const QTreeWidgetItem* current = list_->currentItem();
    if (current == nullptr || current->isHidden() || (best != nullptr && best->text(kPid) == filter))
        list_->setCurrentItem(best);
}

} // namespace vramscope::ui
