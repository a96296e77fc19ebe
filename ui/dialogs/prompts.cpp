#include "ui/dialogs/prompts.h"

#include <QEventLoop>
#include <QProgressDialog>
#include <QPushButton>
#include <QTimer>
#include <thread>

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

void runWithProgress(QWidget* parent, const QString& label, const std::function<void()>& work) {
    QProgressDialog progress(label, QString(), 0, 0, parent);
    progress.setWindowTitle("vramscope");
    progress.setWindowModality(Qt::WindowModal);
    QTimer::singleShot(500, &progress, &QWidget::show);

    QEventLoop loop;
    std::exception_ptr failure;
    std::thread worker([&] {
        try {
            work();
        } catch (const std::exception&) {
            failure = std::current_exception();
        }
        QMetaObject::invokeMethod(&loop, &QEventLoop::quit, Qt::QueuedConnection);
    });
    loop.exec(QEventLoop::ExcludeUserInputEvents);
    worker.join();
    if (failure) std::rethrow_exception(failure);
}

} // namespace vramscope::ui
