#pragma once

#include <QFileInfo>
#include <QSettings>

namespace vramscope::ui::recent_files {

/// The newest first, without those that are gone.
inline QStringList list() {
    QStringList paths = QSettings().value("recentFiles").toStringList();
    paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
    return paths;
}

inline void add(const QString& path) {
    QStringList paths = QStringList{QFileInfo(path).absoluteFilePath()} + list();
    paths.removeDuplicates();
    QSettings().setValue("recentFiles", paths.mid(0, 10));
}

} // namespace vramscope::ui::recent_files
