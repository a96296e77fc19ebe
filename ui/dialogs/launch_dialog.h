#pragma once

#include <QDialog>

#include "capture/host/process/child_process.h"

class QLineEdit;

namespace vramscope::ui {

class LaunchDialog : public QDialog {
    Q_OBJECT

public:
    explicit LaunchDialog(QWidget* parent);

    /// Run by the shell, so that variables and quotes work as they do in a terminal.
    Command command() const;
    void accept() override;

private:
    QLineEdit* command_;
    QLineEdit* folder_;
};

} // namespace vramscope::ui
