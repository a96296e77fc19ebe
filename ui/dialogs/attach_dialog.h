#pragma once

#include <QDialog>
#include <QTimer>

#include "capture/host/process/processes.h"
#include "capture/host/session/agent_link.h"
#include "ui/state/latest_job.h"

class QCheckBox;
class QComboBox;
class QDialogButtonBox;
class QLabel;
class QLineEdit;
class QTreeWidget;

namespace vramscope::ui {

/// Lists the running processes, PyTorch and CUDA first, and keeps the list fresh.
class AttachDialog : public QDialog {
    Q_OBJECT

public:
    explicit AttachDialog(QWidget* parent);

    /// 0 if none is chosen.
    pid_t pid() const;
    CaptureLevel level() const;
    /// In per cent, or 0 for none.
    double budget() const;
    /// Whose processes are listed. Empty for this machine.
    const std::string& host() const { return listedHost_; }

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void changeHost();
    void reload();
    void showProcesses(const std::vector<ProcessInfo>& processes);
    void applyFilter();

    std::string listedHost_;
    QLineEdit* host_;
    QLabel* status_;
    QLineEdit* filter_;
    QTreeWidget* list_;
    QComboBox* level_;
    QCheckBox* budget_;
    QDialogButtonBox* buttons_;
    QTimer refresh_;
    LatestJob job_{this};
};

} // namespace vramscope::ui
