// Asking for paths. Each starts in the folder last used, and returns nothing if it is cancelled.
#pragma once

#include <QStringList>

class QWidget;

namespace vramscope::ui {

QStringList chooseInputs(QWidget* parent, const QString& title);
QString chooseFolder(QWidget* parent, const QString& title);
QString chooseS3Url(QWidget* parent);
/// Suggests `stem`.`suffix`.
QString chooseOutput(QWidget* parent, const QString& title, const QString& stem, const QString& suffix);

/// Makes the next dialog start in this folder, or beside this file.
void startDialogsAt(const QString& path);

} // namespace vramscope::ui
