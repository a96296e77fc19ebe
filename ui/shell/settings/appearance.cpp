#include "ui/shell/settings/appearance.h"

#include <QApplication>
#include <QSettings>
#include <QStyle>
#include <QToolTip>

namespace vramscope::ui {
namespace {

const QStringList kNames{"system", "light", "dark"};

QPalette paletteOf(bool isDark) {
    const QColor window(isDark ? 0x2A2E36 : 0xEFEFEF);
    const QColor base(isDark ? 0x1B1E24 : 0xFFFFFF);
    const QColor text(isDark ? 0xE4E7EC : 0x000000);
    const QColor faint(isDark ? 0x858D9B : 0x8A8A8A);
    QPalette palette(isDark ? QColor(0x363B46) : window, window);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, faint);
    }
    palette.setColor(QPalette::Window, window);
    palette.setColor(QPalette::Base, base);
    palette.setColor(QPalette::ToolTipBase, base);
    palette.setColor(QPalette::AlternateBase, window);
    palette.setColor(QPalette::PlaceholderText, faint);
    palette.setColor(QPalette::Highlight, QColor(0x2F6FC4));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, QColor(isDark ? 0x5B9BFF : 0x2463C9));
    return palette;
}

} // namespace

Appearance chosenAppearance() {
    return static_cast<Appearance>(
        std::max<qsizetype>(0, kNames.indexOf(QSettings().value("appearance").toString())));
}

void chooseAppearance(Appearance appearance) {
    static const QString systemStyle = QApplication::style()->name();
    static const QPalette systemToolTips = QToolTip::palette();
    QSettings().setValue("appearance", kNames[static_cast<int>(appearance)]);
    const bool isSystem = appearance == Appearance::System;
    const QPalette palette = isSystem ? QPalette() : paletteOf(appearance == Appearance::Dark);
    QApplication::setPalette(palette);
    QToolTip::setPalette(isSystem ? systemToolTips : palette);
    // Not every style obeys a palette. Setting one also reaches the widgets that have a style sheet.
    QApplication::setStyle(isSystem ? systemStyle : "Fusion");
    if (appearance == Appearance::Dark) {
        // Fusion's dark border would not set a menu off from the view behind it.
        QPalette menus = palette;
        menus.setColor(QPalette::Base, palette.button().color());
        QApplication::setPalette(menus, "QMenu");
    }
}

} // namespace vramscope::ui
