#include "ui/dialogs/prompts.h"

#include <QPushButton>

namespace vramscope::ui {
namespace {

void prepare(QMessageBox& box, QMessageBox::Icon icon, const QString& text) {
    box.setWindowTitle("vramscope");
    box.setIcon(icon);
    box.setTextFormat(Qt::PlainText);
    box.setTextInteractionFlags(Qt::TextSelectableByMouse);
    box.setText(text);
}

} // namespace

void showError(QWidget* parent, const QString& message) {
    QMessageBox box(parent);
    prepare(box, QMessageBox::Warning, message);
    box.exec();
}

int ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& actions) {
    QMessageBox box(parent);
    prepare(box, QMessageBox::Question, question + "\n\n" + detail);
    QList<QAbstractButton*> buttons;
    for (const QString& action : actions) {
        buttons << box.addButton(action,
                                 buttons.isEmpty() ? QMessageBox::AcceptRole : QMessageBox::DestructiveRole);
    }
    box.addButton(QMessageBox::Cancel);
    box.exec();
    return static_cast<int>(buttons.indexOf(box.clickedButton()));
}

} // namespace vramscope::ui
