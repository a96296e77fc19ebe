#pragma once

#include <QColor>
#include <QPalette>

#include "core/analysis/path/graph.h"
#include "core/store/tables/tables.h"
#include "ui/state/view_state.h"

namespace vramscope::ui {

/// Colours that suit the system's light or dark palette, from a set that colour-blind users can tell apart.
struct Theme {
    explicit Theme(const QPalette& palette);

    QColor of(Series series) const;
    QColor of(PhaseKind phase) const;
    QColor of(StageKind stage) const;
    /// Light enough for dark text.
    static QColor of(PathCause cause);
    /// Light enough for dark text. The same name always gets the same colour.
    static QColor forName(std::string_view name);

    static constexpr int kGroupColors = 12;
    /// For a colour of a BlockPalette.
    QColor forGroup(int color) const;

    bool isDark;
    QColor background, text, muted, line, accent, alarm, neutral, prediction;
};

inline QColor withAlpha(QColor color, int alpha) {
    color.setAlpha(alpha);
    return color;
}

} // namespace vramscope::ui
