// Small modal dialogs. Their text is never taken for HTML.
#pragma once

#include <QMessageBox>

namespace vramscope::ui {

void showError(QWidget* parent, const QString& message);

/// Offers `actions` and Cancel. Returns the index of the chosen action, or -1.
int ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& actions);

} // namespace vramscope::ui
