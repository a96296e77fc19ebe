// The window and a job behind a real sshd, or in a container of local namespaces.
#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QDialog>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QTreeWidget>
#include <algorithm>
#include <csignal>

#include "capture/host/process/processes.h"
#include "tests/ui/window_driver.h"

using namespace vramscope;
using testing::WindowDriver;

namespace {

constexpr int kPatience = 60'000;

WindowDriver::Answer chooseHost(const QString& name) {
    return [name](QDialog& dialog) {
        auto* host = dialog.findChild<QLineEdit*>("host");
        host->setFocus();
        if (!host->hasFocus()) {
            dialog.activateWindow();
            return false;
        }
        QTest::keyClicks(host, name);
        QTest::keyClick(host, Qt::Key_Return);
        dialog.findChild<QLineEdit*>()->setFocus();
        return true;
    };
}

} // namespace

class RemoteTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        testing::keepSettingsIn(home_);
        server_.start(VRAMSCOPE_CACHE "/venv/bin/python",
                      {"-B", VRAMSCOPE_SOURCE "/tests/e2e/ssh_server.py"});
        QVERIFY(server_.waitForReadyRead(kPatience));
        const QJsonObject environment = QJsonDocument::fromJson(server_.readLine()).object();
        for (const QString& name : environment.keys())
            qputenv(qPrintable(name), environment[name].toString().toUtf8());
        qputenv("VRAMSCOPE_REMOTE", (QCoreApplication::applicationDirPath() + "/vramscope").toUtf8());
    }

    void cleanupTestCase() {
        server_.closeWriteChannel();
        QVERIFY(server_.waitForFinished(kPatience));
    }

    void aJobIsChosenOnAnotherMachineAndKeptWhenTheConnectionIsLost() {
        testing::Job job("window_job.py");
        WindowDriver user;
        const ui::ViewState& view = user.window.view();
        user.expect({chooseHost("node"), WindowDriver::chooseProcess(job.pid())});
        user.window.commands().chooseAndAttach();
        QTRY_VERIFY_WITH_TIMEOUT(view.recording().metadata.pid == job.pid(), kPatience);
        job.call(R"(["train", 5])");
        QTRY_COMPARE_WITH_TIMEOUT(view.recording().steps().size(), 5U, kPatience);

        user.expect({user.press("OK")});
        for (const ProcessInfo& process : listProcesses()) {
            if (process.parent == getpid() && process.command.starts_with("ssh ")) kill(process.pid, SIGKILL);
        }
        QTRY_VERIFY_WITH_TIMEOUT(user.allAnswered(), kPatience);
        QVERIFY2(user.lastMessage.contains("The connection to node was lost"), qPrintable(user.lastMessage));
        QCOMPARE(view.recording().steps().size(), 5U);
        QVERIFY(user.window.document().isUnsaved() && job.isRunning());
    }

    void aJobIsChosenInAContainer() {
        const QStringList unshare{"unshare", "--map-root-user", "--pid",
                                  "--net",   "--mount-proc",    "--kill-child"};
        if (QProcess::execute(unshare.first(), unshare.sliced(1) << "true") != 0)
            QSKIP("This machine allows no user namespaces.");
        testing::Job job("window_job.py", {}, unshare);
        const auto processes = listProcesses();
        const auto first = std::ranges::find(processes, job.pid(), &ProcessInfo::parent);
        QVERIFY(first != processes.end());
        const QByteArray client = VRAMSCOPE_CACHE "/venv/bin/python " VRAMSCOPE_SOURCE
                                                  "/tests/standin/container_client.py " +
                                  QByteArray::number(first->pid);
        qputenv("VRAMSCOPE_DOCKER", client + " trainer docker");
        qputenv("VRAMSCOPE_KUBECTL", client + " ml/trainer-0/main kubectl");
        qputenv("CONTAINER_PATH", "/usr/bin:/bin");

        for (const char* host : {"docker://trainer", "pod://ml/trainer-0"}) {
            WindowDriver user;
            const ui::ViewState& view = user.window.view();
            user.expect({chooseHost(host), WindowDriver::chooseProcess(1)});
            user.window.commands().chooseAndAttach();
            QTRY_VERIFY_WITH_TIMEOUT(view.recording().metadata.pid == 1, kPatience);
            job.call(R"(["train", 3])");
            QTRY_COMPARE_WITH_TIMEOUT(view.recording().steps().size(), 3U, kPatience);
        }
    }

private:
    QTemporaryDir home_;
    QProcess server_;
};

QTEST_MAIN(RemoteTest)
#include "remote_test.moc"
