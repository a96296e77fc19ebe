#include "ui/shell/pages/start_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QListWidget>
#include <QPushButton>

#include "ui/shell/settings/recent_files.h"
#include "ui/state/document.h"

namespace vramscope::ui {

StartPage::StartPage(const QList<QAction*>& actions, QAction* sample)
    : heading_(new QLabel(tr("Recent recordings"))), files_(new QListWidget) {
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    auto* column = new QWidget;
    column->setFixedWidth(620);
    auto* layout = new QVBoxLayout(column);
    layout->setSpacing(14);
    layout->addWidget(
        new QLabel(tr("<h1>vramscope</h1><p>See where a PyTorch job's GPU memory and time go. Attach to one "
                      "that is running;<br>it needs no changes. Or drop a memory snapshot, a profiler trace "
                      "or a recording here,<br>or paste an out-of-memory error.</p>")));
    auto* buttons = new QHBoxLayout;
    for (QAction* action : actions) {
        auto* button = new QPushButton(action->text().remove('&'));
        button->setMinimumHeight(44);
        connect(button, &QPushButton::clicked, action, &QAction::trigger);
        buttons->addWidget(button);
    }
    layout->addLayout(buttons);
    auto* sampleButton = new QPushButton(tr("Try the sample: a training job with a leak"));
    connect(sampleButton, &QPushButton::clicked, sample, &QAction::trigger);
    layout->addWidget(sampleButton);
    layout->addWidget(heading_);
    layout->addWidget(files_);
    files_->setTextElideMode(Qt::ElideMiddle);
    files_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    (new QHBoxLayout(this))->addWidget(column, 0, Qt::AlignCenter);

    for (const auto signal : {&QListWidget::itemClicked, &QListWidget::itemActivated}) {
        connect(files_, signal, this, [this](const QListWidgetItem* item) {
            if (isVisible()) emit fileChosen(item->data(Qt::UserRole).toString());
        });
    }
}

void StartPage::showEvent(QShowEvent*) {
    files_->clear();
    const auto add = [this](const QString& label, const QString& path) {
        (new QListWidgetItem(label, files_))->setData(Qt::UserRole, path);
    };
    const QStringList recovered = Document::abandonedScratchFiles();
    for (const QString& path : recovered)
        add(tr("Unsaved capture, recovered: %1").arg(QFileInfo(path).fileName()), path);
    for (const QString& path : recent_files::list()) {
        if (!recovered.contains(path)) add(path, path);
    }
    heading_->setVisible(files_->count() > 0);
    files_->setVisible(files_->count() > 0);
}

} // namespace vramscope::ui
