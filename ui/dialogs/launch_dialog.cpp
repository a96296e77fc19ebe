#include "ui/dialogs/launch_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>

namespace vramscope::ui {

LaunchDialog::LaunchDialog(QWidget* parent)
    : QDialog(parent),
      command_(new QLineEdit(QSettings().value("launch/command").toString())),
      folder_(new QLineEdit(QSettings().value("launch/folder", QDir::currentPath()).toString())) {
    setWindowTitle(tr("Launch under capture"));
    setMinimumWidth(640);
    command_->setObjectName("command");
    command_->setPlaceholderText("python train.py --epochs 1");
    auto* browse = new QPushButton(tr("Browse…"));
    browse->setAutoDefault(false);
    auto* folderRow = new QHBoxLayout;
    folderRow->addWidget(folder_);
    folderRow->addWidget(browse);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    QPushButton* launch = buttons->button(QDialogButtonBox::Ok);
    launch->setText(tr("Launch"));

    auto* layout = new QFormLayout(this);
    layout->addRow(tr("Command"), command_);
    layout->addRow(tr("In folder"), folderRow);
    layout->addRow(
        new QLabel(tr("The job writes to vramscope's terminal, and runs on if you detach or quit.")));
    layout->addRow(buttons);

    const auto enableLaunch = [this, launch] { launch->setEnabled(!command_->text().trimmed().isEmpty()); };
    enableLaunch();
    connect(command_, &QLineEdit::textChanged, this, enableLaunch);
    connect(browse, &QPushButton::clicked, this, [this] {
        const QString folder = QFileDialog::getExistingDirectory(this, tr("Run in folder"), folder_->text());
        if (!folder.isEmpty()) folder_->setText(folder);
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

Command LaunchDialog::command() const {
    return {{"/bin/sh", "-c", command_->text().toStdString()}, folder_->text().toStdString()};
}

void LaunchDialog::accept() {
    QSettings settings;
    settings.setValue("launch/command", command_->text());
    settings.setValue("launch/folder", folder_->text());
    QDialog::accept();
}

} // namespace vramscope::ui
