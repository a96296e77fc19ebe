#include "tests/ui/window_driver.h"

#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QTableView>
#include <QTreeWidget>

#include "ui/panels/headline_bar.h"

namespace vramscope::testing {

Job::Job(const QString& script, const QMap<QString, QString>& environment, QStringList wrapper) {
    QProcessEnvironment variables = QProcessEnvironment::systemEnvironment();
    for (const auto& [name, value] : environment.asKeyValueRange()) variables.insert(name, value);
    process_.setProcessEnvironment(variables);
    process_.setProcessChannelMode(QProcess::ForwardedErrorChannel);
    wrapper << VRAMSCOPE_CACHE "/venv/bin/python" << VRAMSCOPE_SOURCE "/tests/e2e/jobs/" + script;
    process_.start(wrapper.first(), wrapper.sliced(1));
    if (!process_.waitForReadyRead(120'000)) qFatal("The job did not start. Run packaging/setup.sh.");
    waitForAnswer();
}

Job::~Job() {
    process_.kill();
    process_.waitForFinished();
}

void Job::send(const QByteArray& call) {
    process_.write(call + "\n");
    process_.waitForBytesWritten();
}

void Job::waitForAnswer() {
    // Unlike a plain wait, this lets the window go on.
    if (!QTest::qWaitFor([this] { return process_.canReadLine(); }, 120'000))
        qFatal("The job did not answer.");
    process_.readLine();
}

QMap<QString, QString> standinEnvironment() {
    const QString standin = QCoreApplication::applicationDirPath() + "/../lib/standin-13";
    if (!QFileInfo::exists(standin)) return {};
    return {{"LD_LIBRARY_PATH", standin + ":" VRAMSCOPE_CACHE "/nvidia/nvidia/cu13/lib"},
            {"LD_PRELOAD", "libcuda.so.1 libcupti.so.13"}};
}

int pixelsOf(QWidget& widget, const QColor& color) {
    const QImage image = widget.grab().toImage();
    int count = 0;
    for (int y = 0; y < image.height(); ++y) {
        for (int x = 0; x < image.width(); ++x) count += image.pixel(x, y) == color.rgb() ? 1 : 0;
    }
    return count;
}

void keepSettingsIn(const QTemporaryDir& home) {
    qputenv("XDG_CONFIG_HOME", home.filePath("config").toUtf8());
    qputenv("XDG_CACHE_HOME", home.filePath("cache").toUtf8());
    QApplication::setOrganizationName("vramscope");
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
}

WindowDriver::WindowDriver() {
    window.resize(1280, 720);
    window.show();
    if (!QTest::qWaitForWindowExposed(&window)) qFatal("The window did not appear.");
    QObject::connect(&answering_, &QTimer::timeout, &window, [this] {
        auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
        if (dialog == nullptr) return;
        if (dialog->objectName() == "progress" && (!answersProgress || answers_.isEmpty())) return;
        if (answers_.isEmpty()) {
            const auto* box = qobject_cast<QMessageBox*>(dialog);
            qFatal("Unexpected dialog: %s", qPrintable(box != nullptr ? box->text() : dialog->windowTitle()));
        }
        if (answers_.first()(*dialog)) answers_.removeFirst();
    });
    answering_.start(20);
}

WindowDriver::Answer WindowDriver::chooseProcess(pid_t pid) {
    return [pid](QDialog& dialog) {
        const auto* list = dialog.findChild<QTreeWidget*>();
        if (list->topLevelItemCount() == 0) return false;
        if (!list->topLevelItem(0)->text(2).startsWith("PyTorch"))
            qFatal("PyTorch jobs should be listed first.");
        QTest::keyClicks(dialog.findChild<QLineEdit*>(), QString::number(pid));
        QTest::keyClick(&dialog, Qt::Key_Return);
        return true;
    };
}

WindowDriver::Answer WindowDriver::chooseFile(const QString& path) {
    return [path](QDialog& dialog) {
        dialog.findChild<QLineEdit*>("fileNameEdit")->setText(path);
        QMetaObject::invokeMethod(&dialog, "accept");
        return true;
    };
}

WindowDriver::Answer WindowDriver::press(const QString& button) {
    return [this, button](QDialog& dialog) {
        const auto& box = dynamic_cast<QMessageBox&>(dialog);
        lastMessage = box.text();
        for (QAbstractButton* candidate : box.buttons()) {
            if (candidate->text().remove('&') == button) QTest::mouseClick(candidate, Qt::LeftButton);
        }
        return true;
    };
}

void WindowDriver::clickButton(const QString& text) {
    for (QAbstractButton* button : window.findChildren<QAbstractButton*>()) {
        if (button->isVisible() && button->text().remove('&') == text)
            return QTest::mouseClick(button, Qt::LeftButton);
    }
    qFatal("There is no button \"%s\".", qPrintable(text));
}

void WindowDriver::turnWheel(QWidget& widget, QPoint point, int notches) {
    QWheelEvent event(point, widget.mapToGlobal(point), {}, {0, 120 * notches}, Qt::NoButton, Qt::NoModifier,
                      Qt::NoScrollPhase, false);
    QApplication::sendEvent(&widget, &event);
}

QStringList WindowDriver::tableRows() {
    const QAbstractItemModel& model = *find<QTableView>("table").model();
    QStringList rows;
    for (int row = 0; row < model.rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < model.columnCount(); ++column)
            cells << model.index(row, column).data().toString();
        rows << cells.join('|');
    }
    return rows;
}

QString WindowDriver::headlines() {
    QString text;
    for (const QLabel* label : find<ui::HeadlineBar>().findChildren<QLabel*>())
        text += label->isVisible() ? label->text() : "";
    return text;
}

} // namespace vramscope::testing
