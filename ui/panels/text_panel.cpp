#include "ui/panels/text_panel.h"

#include <QContextMenuEvent>
#include <QMenu>

namespace vramscope::ui {

TextPanel::TextPanel() {
    setFrameShape(QFrame::NoFrame);
    setOpenLinks(false);
    document()->setDocumentMargin(8);
}

void TextPanel::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) refresh();
}

void TextPanel::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Copy"), this, &QTextEdit::copy)->setEnabled(textCursor().hasSelection());
    menu->addActions(actions());
    menu->popup(event->globalPos());
}

} // namespace vramscope::ui
