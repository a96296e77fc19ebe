// Other programs' files in the window: opening, joining, cancelling and exporting.
#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QLabel>
#include <QPushButton>
#include <QTabBar>
#include <csignal>
#include <thread>

#include "core/folder/contents.h"
#include "tests/ui/window_driver.h"

using namespace vramscope;
using testing::WindowDriver;

namespace {

const QString kSeeds = VRAMSCOPE_SOURCE "/tests/fuzz/seeds/";

} // namespace

class FilesTest : public QObject {
    Q_OBJECT

    QTemporaryDir home_;

private slots:
    void initTestCase() { testing::keepSettingsIn(home_); }

    void aSnapshotLeadsWithItsCallSitesAndCanBeJoinedByATrace() {
        WindowDriver user;
        user.window.commands().open({kSeeds + "pickle/snapshot.pickle"});
        QTRY_VERIFY(user.tableRows().value(0).contains("train.py:"));
        const auto& tabs = user.find<QTabBar>();
        QCOMPARE(tabs.tabText(tabs.currentIndex()), "Call sites");

        user.expect({WindowDriver::chooseFile(kSeeds + "json/trace.json")});
        user.find<QAction>("join").trigger();
        const Recording& joined = user.window.view().recording();
        QVERIFY(!joined.gpuWork.empty() && joined.memory.at(cuda(0)).ooms.size() == 1);
        QTRY_VERIFY(user.tableRows().value(0).startsWith("aten::addmm"));
    }

    void repairsAreShown() {
        WindowDriver user;
        user.window.commands().open({kSeeds + "json/old_broken_trace.json"});
        QTRY_VERIFY(user.headlines().contains("cut short") && user.headlines().contains("unescaped quotes"));
    }

    void aPastedErrorGetsItsDiagnosisAndOtherTextLeavesItOpen() {
        WindowDriver user;
        QApplication::clipboard()->setText(
            "RuntimeError: CUDA out of memory. Tried to allocate 1.00 GiB (GPU 0; 24.00 GiB total capacity; "
            "15.00 GiB already allocated; 90.00 MiB free; 23.00 GiB reserved in total by PyTorch)");
        user.window.activateWindow(); // Shortcuts need that, and Xvfb has no window manager to do it.
        QVERIFY(QTest::qWaitForWindowActive(&user.window));
        QTest::keyClick(&user.window, Qt::Key_V, Qt::ControlModifier);
        QTRY_VERIFY(user.headlines().contains("8.00 GiB lay unused"));

        QApplication::clipboard()->setText("a shopping list");
        user.expect({user.press("OK")});
        user.find<QAction>("paste").trigger();
        QVERIFY(user.lastMessage.contains("no out-of-memory message"));
        QVERIFY(user.headlines().contains("8.00 GiB lay unused"));
    }

    void everyExportWritesWhatOpensAgain() {
        WindowDriver user;
        user.window.commands().open({kSeeds + "pickle/snapshot.pickle"});
        QTRY_VERIFY(!user.tableRows().isEmpty());
        const std::int64_t peak = user.window.view().recording().memory.at(cuda(0)).peak.allocated;
        const auto exported = [&](const char* action, const char* name) {
            user.expect({WindowDriver::chooseFile(user.folder.filePath(name))});
            user.find<QAction>(action).trigger();
            return user.folder.filePath(name).toStdString();
        };
        QCOMPARE(openRecording(exported("exportTrace", "out.json.gz"))->memory.at(cuda(0)).peak.allocated,
                 peak);
        QCOMPARE(openRecording(exported("exportSnapshot", "out.pickle"))->memory.at(cuda(0)).peak.allocated,
                 peak);
        const std::string csv = readFile(exported("exportCsv", "out.csv")).value_or("");
        QCOMPARE(std::count(csv.begin(), csv.end(), '\n'), 1 + user.tableRows().size());
    }

    void aLongLoadCanBeCancelledAndTheOpenFileStays() {
        WindowDriver user;
        user.window.commands().open({kSeeds + "json/trace.json"});
        const std::string pipe = user.folder.filePath("endless.json").toStdString();
        QVERIFY(mkfifo(pipe.c_str(), 0600) == 0 && std::signal(SIGPIPE, SIG_IGN) != SIG_ERR);
        const std::jthread writer([&pipe] {
            const int file = open(pipe.c_str(), O_WRONLY);
            std::string events;
            for (int i = 0; i < 1000; ++i) events += R"({"ph": "X", "cat": "cpu_op", "name": "a", "ts": 1},)";
            for (bool isRead = write(file, "[", 1) > 0; isRead; QThread::msleep(10))
                isRead = write(file, events.data(), events.size()) > 0;
            close(file);
        });
        // The answer comes from a timer, so the window is not frozen.
        user.expect({[](QDialog& dialog) {
            if (dialog.findChild<QLabel*>()->text() != "Reading endless.json…") return false;
            QTest::mouseClick(dialog.findChild<QPushButton*>(), Qt::LeftButton);
            return true;
        }});
        user.answersProgress = true;
        user.window.commands().open({QString::fromStdString(pipe)});
        QVERIFY(user.allAnswered());
        QCOMPARE(user.window.document().path(), kSeeds + "json/trace.json");
    }
};

QTEST_MAIN(FilesTest)
#include "files_test.moc"
