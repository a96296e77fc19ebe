#include "ui/dialogs/progress_dialog.h"

#include <QBoxLayout>
#include <QDialog>
#include <QEventLoop>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QScopeGuard>
#include <QTimer>

#include "core/base/error.h"
#include "core/base/worker_pool.h"
#include "ui/dialogs/prompts.h"

namespace vramscope::ui {
namespace {

/// A dialog that stays open until the work has stopped, however the user asks to cancel.
class ProgressDialog : public QDialog {
public:
    ProgressDialog(QWidget* parent, const QString& subject, Progress* progress)
        : QDialog(parent),
          subject_(subject),
          progress_(progress),
          label_(new QLabel(subject)),
          bar_(new QProgressBar) {
        setObjectName("progress");
        setWindowTitle("vramscope");
        setWindowModality(Qt::WindowModal);
        setMinimumWidth(420);
        label_->setTextFormat(Qt::PlainText);
        bar_->setRange(0, 0);
        auto* layout = new QVBoxLayout(this);
        layout->addWidget(label_);
        layout->addWidget(bar_);
        if (progress == nullptr) return;
        auto* cancel = new QPushButton(tr("Cancel"));
        layout->addWidget(cancel, 0, Qt::AlignRight);
        connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
        connect(&timer_, &QTimer::timeout, this, &ProgressDialog::refresh);
        timer_.start(50);
    }

    void reject() override {
        if (progress_ == nullptr) return;
        progress_->cancel();
        timer_.stop();
        label_->setText(tr("Cancelling…"));
    }

private:
    void refresh() {
        const int percent = progress_->percent();
        label_->setText(fontMetrics().elidedText(QString(progress_->label()) + " " + subject_ + "…",
                                                 Qt::ElideMiddle, minimumWidth() - 30));
        bar_->setMaximum(percent < 0 ? 0 : 100);
        bar_->setValue(percent);
    }

    QString subject_;
    Progress* progress_;
    QLabel* label_;
    QProgressBar* bar_;
    QTimer timer_;
};

void runWithProgress(QWidget* parent, const QString& label, const std::function<void()>& work,
                     Progress* progress) {
    constexpr int kPatienceMs = 300;
    ProgressDialog dialog(parent, label, progress);
    QEventLoop loop;
    std::atomic<bool> isDone = false;
    WorkerPool pool(1);
    std::future<void> result = pool.run([&] {
        const auto done = qScopeGuard([&] {
            isDone = true;
            QMetaObject::invokeMethod(&loop, "quit", Qt::QueuedConnection);
        });
        work();
    });
    // Until the modal dialog shows, input is held back so that the user cannot act on the window.
    QTimer::singleShot(kPatienceMs, &loop, &QEventLoop::quit);
    loop.exec(QEventLoop::ExcludeUserInputEvents);
    if (!isDone) {
        dialog.show();
        loop.exec();
    }
    if (!isDone && progress != nullptr) progress->cancel(); // The application is quitting.
    result.get();
}

} // namespace

bool attempt(QWidget* parent, const QString& label, const std::function<void()>& work, Progress* progress) {
    try {
        runWithProgress(parent, label, work, progress);
        return true;
    } catch (const Cancelled&) {
        return false;
    } catch (const std::exception& error) {
        showError(parent, QString::fromStdString(failureText(error)));
        return false;
    }
}

} // namespace vramscope::ui
