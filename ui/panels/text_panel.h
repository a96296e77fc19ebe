#pragma once

#include <QTextBrowser>

namespace vramscope::ui {

/// Rich text whose links act in the window. Its context menu offers its actions.
class TextPanel : public QTextBrowser {
    Q_OBJECT

protected:
    TextPanel();

    /// Writes the text again. Also called when the colours change.
    virtual void refresh() = 0;

    void changeEvent(QEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
};

} // namespace vramscope::ui
