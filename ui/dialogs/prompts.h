// Small modal dialogs. Their text is never taken for HTML.
#pragma once

#include <QMessageBox>
#include <functional>

namespace vramscope::ui {

void showError(QWidget* parent, const QString& message);

/// Offers `actions` and Cancel. Returns the index of the chosen action, or -1.
int ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& actions);

/// Runs `work` on another thread and rethrows what it throws. Meanwhile the window keeps drawing, takes no
/// input, and shows `label` if it takes long.
void runWithProgress(QWidget* parent, const QString& label, const std::function<void()>& work);

} // namespace vramscope::ui
