#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QDialog>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMimeData>
#include <QTabBar>
#include <QTableView>

#include "core/formats/vrs/writer.h"
#include "core/present/words/labels.h"
#include "core/report/summary.h"
#include "tests/support/sample_recording.h"
#include "tests/ui/window_driver.h"
#include "ui/panels/answer_tabs.h"
#include "ui/panels/details_panel.h"
#include "ui/plots/theme.h"
#include "ui/plots/timeline.h"

using namespace vramscope;
using namespace vramscope::ui;
using testing::Job;
using testing::pixelsOf;
using testing::WindowDriver;

namespace {

constexpr int kPatience = 60'000;

Selection firstOperator(const Recording& recording, std::string_view name) {
    for (std::size_t i = 0; i < recording.operatorCount(); ++i) {
        const SliceId id = recording.operatorAt(i);
        if (recording.text(recording.slices[id].name) == name &&
            recording.slices[id].start > recording.steps()[0].range.end)
            return id;
    }
    return {};
}

/// Zooms to the item, and clicks it in the timeline.
void clickInTimeline(WindowDriver& user, const Selection& item) {
    ViewState& view = user.window.view();
    view.select(item);
    view.fit();
    view.select({});
    auto& timeline = user.find<Timeline>();
    QTest::mouseClick(&timeline, Qt::LeftButton, {}, timeline.rectOf(item).center().toPoint());
}

} // namespace

class WindowTest : public QObject {
    Q_OBJECT

    QTemporaryDir home_;

    static QString openSample(WindowDriver& user) {
        QString path = user.folder.filePath("sample.vrs");
        vrs::save(*testing::sampleRecording(100), path.toStdString());
        user.window.commands().open({path});
        return path;
    }

private slots:
    void initTestCase() { testing::keepSettingsIn(home_); }

    void attachWatchSelectDetachSaveReopenAndExport() {
        Job job("cpu_job.py");
        job.send(R"(["train_for", 600])");
        WindowDriver user;
        ViewState& view = user.window.view();
        const QAbstractItemModelTester tester(user.find<QTableView>("table").model());

        user.expect({WindowDriver::chooseProcess(job.pid())});
        user.clickButton("Attach to process…");
        QTRY_VERIFY_WITH_TIMEOUT(view.recording().steps().size() >= 3 && user.tableRows().size() == 20,
                                 kPatience);
        QVERIFY(user.find<QLabel>("captureState").text().contains("Live"));
        const TimeRange first = view.visible();
        QTRY_VERIFY_WITH_TIMEOUT(view.visible().start > first.start, kPatience);
        QVERIFY(pixelsOf(user.find<QWidget>("memoryCanvas"), Theme(user.window.palette()).accent) > 500);

        user.clickButton("Follow");
        const TimeRange paused = view.visible();
        const std::size_t events = view.recording().eventCount();
        QTRY_VERIFY_WITH_TIMEOUT(view.recording().eventCount() > events, kPatience);
        QVERIFY(view.visible() == paused);
        user.turnWheel(user.find<Timeline>(), {600, 40}, 3);
        QVERIFY(view.visible().duration() < paused.duration() * 6 / 10);
        user.clickButton("Follow");
        QVERIFY(view.isFollowing() && view.visible().end == view.recording().range.end);

        const Selection product = firstOperator(view.recording(), "aten::addmm");
        clickInTimeline(user, product);
        QVERIFY(view.selection() == product);
        QTRY_VERIFY(!view.links().allocations.empty());
        const QString details = user.find<DetailsPanel>().toPlainText();
        QVERIFY2(details.contains("Module layers.0.self_attn") && details.contains("cpu_job.py:") &&
                     details.contains("Allocated"),
                 qPrintable(details));

        user.clickButton("Detach");
        QTRY_VERIFY_WITH_TIMEOUT(user.find<QLabel>("captureState").text().contains("Detached"), kPatience);
        QVERIFY(job.isRunning());
        user.expect({user.press("Cancel")});
        QVERIFY(!user.window.close());
        QVERIFY(user.lastMessage.contains("Save this recording"));

        user.find<QAction>("showAll").trigger();
        const std::string summary = summaryJson(view.recording());
        const QString saved = user.folder.filePath("saved.vrs");
        user.expect({WindowDriver::chooseFile(saved)});
        user.clickButton("Save…");
        user.expect({WindowDriver::chooseFile(user.folder.filePath("view.png"))});
        QTest::qWait(500);
        user.find<QAction>("exportPng").trigger();
        const QStringList rows = user.tableRows();

        user.find<QAction>("close").trigger();
        QVERIFY(QDir(home_.filePath("cache/vramscope/unsaved")).isEmpty());
        auto& recent = user.find<QListWidget>();
        QTest::mouseClick(recent.viewport(), Qt::LeftButton, {},
                          recent.visualItemRect(recent.item(0)).center());
        QCOMPARE(user.window.document().path(), saved);
        QCOMPARE(summaryJson(view.recording()), summary);
        QTRY_COMPARE_WITH_TIMEOUT(user.tableRows(), rows, kPatience);

        user.expect({WindowDriver::chooseFile(user.folder.filePath("report"))});
        user.find<QAction>("exportHtml").trigger();
        QVERIFY(
            readFile(user.folder.filePath("report.html").toStdString()).value_or("").find("aten::addmm") !=
            std::string::npos);
        QCOMPARE(QImage(user.folder.filePath("view.png")).width(), 1280);
        QVERIFY(user.allAnswered() && user.window.close());
    }

    void aKernelIsShownUnderItsOperator() {
        if (testing::standinEnvironment().isEmpty()) QSKIP("The stand-in CUDA runtime is not built.");
        Job job("cuda_job.py", testing::standinEnvironment());
        job.send(R"(["train_for", 600])");
        WindowDriver user;
        ViewState& view = user.window.view();
        user.window.commands().attach(job.pid(), CaptureLevel::Operators);
        QTRY_VERIFY_WITH_TIMEOUT(view.recording().steps().size() > 5 && view.recording().gpuWork.size() > 200,
                                 kPatience);
        user.expect({WindowDriver::Answer(user.press("Save…")),
                     WindowDriver::chooseFile(user.folder.filePath("cuda.vrs"))});
        user.find<QAction>("close").trigger();
        user.window.commands().open({user.folder.filePath("cuda.vrs")});
        QCOMPARE(view.space(), cuda(0));
        QTRY_VERIFY(user.headlines().contains("Peak reserved") && user.headlines().contains("0 · 0"));

        const Selection sigmoid = firstOperator(view.recording(), "aten::sigmoid");
        clickInTimeline(user, sigmoid);
        QTRY_COMPARE(view.links().gpuWork.size(), 1U);
        const GpuWorkId kernel = view.links().gpuWork[0];
        QCOMPARE(trackLabel(view.recording(), view.recording().gpuWork[kernel].track), "Stream 7 · cuda:0");
        clickInTimeline(user, kernel);
        QVERIFY(view.selection() == Selection(kernel));
        QTRY_VERIFY(Selection(view.links().op) == sigmoid);
        const QString details = user.find<DetailsPanel>().toPlainText();
        QVERIFY2(details.contains("sigmoid_kernel_cuda") && details.contains("Block 128 × 1 × 1") &&
                     details.contains("Operator aten::sigmoid"),
                 qPrintable(details));
        auto& timeline = user.find<Timeline>();
        QVERIFY(timeline.explanationAt(timeline.rectOf(kernel).center().toPoint()).contains("kernel&lt;"));
    }

    void ownersAreShownAtAttachAndOnRequest() {
        Job job("owners_job.py");
        job.call(R"(["train", "list", 20])");
        WindowDriver user;
        ViewState& view = user.window.view();
        user.window.commands().attach(job.pid(), CaptureLevel::Operators);
        QTRY_COMPARE_WITH_TIMEOUT(view.recording().censuses.size(), 1U, kPatience);
        user.find<AnswerTabs>().open(AnswerTabs::Owners);
        QTRY_VERIFY_WITH_TIMEOUT(user.tableRows().value(0).contains("20 × f32[128,64]|640 KiB"), kPatience);

        job.call(R"(["train", "list", 4])");
        user.find<AnswerTabs>().open(AnswerTabs::Operators);
        user.clickButton("Census");
        QTRY_VERIFY_WITH_TIMEOUT(user.tableRows().value(0).contains("24 × f32[128,64]|768 KiB"), kPatience);
        QVERIFY2(user.tableRows()[0].startsWith("kept[*]") && user.tableRows()[0].contains("+128 KiB"),
                 qPrintable(user.tableRows()[0]));
        user.expect({user.press("Discard")});
        user.find<QAction>("close").trigger();
    }

    void aLaunchedJobIsRecordedToItsEnd() {
        WindowDriver user;
        const auto type = [](const QString& command) {
            return [command](QDialog& dialog) {
                dialog.findChild<QLineEdit*>("command")->setText(command);
                QTest::keyClick(&dialog, Qt::Key_Return);
                return true;
            };
        };
        user.expect({type("exit 7"), user.press("OK")});
        user.clickButton("Launch…");
        QTRY_VERIFY_WITH_TIMEOUT(user.lastMessage.contains("status 7"), kPatience);

        user.expect({type("'" VRAMSCOPE_CACHE "/venv/bin/python' '" VRAMSCOPE_SOURCE
                          "/tests/e2e/jobs/cpu_job.py' 4 0")});
        user.clickButton("Launch…");
        QTRY_VERIFY_WITH_TIMEOUT(user.find<QLabel>("captureState").text().contains("ended"), kPatience);
        QCOMPARE(user.window.view().recording().steps().size(), 4U);
        user.expect({user.press("Discard")});
        QVERIFY(user.window.close());
    }

    void tablesFollowTheRangeAndCanBeSortedAndFiltered() {
        WindowDriver user;
        const QAbstractItemModelTester tester(user.find<QTableView>("table").model());
        openSample(user);
        QTRY_COMPARE(user.tableRows().value(0).section('|', 0, 8),
                     "aten::addmm|100|450 KiB|400 KiB|25.0 µs|10.0 µs|25.0 µs|10.0 µs|250 ns");
        user.window.view().show({0, 10 * testing::kSampleStep});
        QTRY_VERIFY(user.tableRows().value(0).startsWith("aten::addmm|10|"));

        QHeaderView& header = *user.find<QTableView>("table").horizontalHeader();
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, {30, 8});
        QTRY_VERIFY(user.tableRows().value(0).startsWith("AddmmBackward0"));
        user.find<QComboBox>("grouping").setCurrentIndex(1);
        QTRY_COMPARE(user.tableRows().size(), 20);
        user.find<QComboBox>("limit").setCurrentIndex(1);
        QTRY_COMPARE(user.tableRows().size(), 30);
        QTest::keyClicks(&user.find<QLineEdit>("filter"), "linear");
        QTRY_COMPARE(user.tableRows().size(), 10);
        user.find<QLineEdit>("filter").clear();
        user.find<QTabBar>().setCurrentIndex(1);
        QTRY_COMPARE(user.tableRows().value(0).section('|', 0, 3), "gemm|350 ns|250 ns|7");
        QTest::mouseClick(user.find<QTableView>("table").viewport(), Qt::LeftButton, {}, {30, 8});
        QVERIFY(user.window.view().selection() == Selection(GpuWorkId(0)));
        QTest::keyClick(&user.find<QTableView>("table"), Qt::Key_Down);
        QVERIFY(user.window.view().selection() == Selection(GpuWorkId(1)));
        user.window.view().select({});
        QVERIFY(!user.find<QTableView>("table").selectionModel()->hasSelection());
    }

    void curvesCanBeSwitchedAndTheAxisChanged() {
        WindowDriver user;
        openSample(user);
        auto& canvas = user.find<QWidget>("memoryCanvas");
        const QColor reserved = Theme(user.window.palette()).of(Series::Reserved);
        QTRY_VERIFY(pixelsOf(canvas, reserved) > 1000);
        QTest::mouseClick(&user.find<QWidget>("reserved"), Qt::LeftButton, {}, {6, 8});
        QTRY_VERIFY(pixelsOf(canvas, reserved) < 100);

        // By index, the three operators of a step are equally far apart.
        QTest::keyClick(&user.find<QComboBox>("axis"), Qt::Key_Down);
        const Recording& recording = user.window.view().recording();
        const auto leftOf = [&](std::size_t index) {
            return user.find<Timeline>().rectOf(recording.operatorAt(index)).left();
        };
        QVERIFY(std::abs((leftOf(4) - leftOf(3)) - (leftOf(5) - leftOf(4))) < 0.01);

        QTest::mouseClick(&canvas, Qt::LeftButton, {}, {600, 100});
        QVERIFY(user.find<DetailsPanel>().toPlainText().contains("train.py:12"));
    }

    void aDroppedFileOpensAndABadOneLosesNothing() {
        WindowDriver user;
        const QString good = openSample(user);
        user.find<QAction>("close").trigger();
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(good)});
        QDragEnterEvent enter({50, 50}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({50, 50}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&user.window, &enter);
        QApplication::sendEvent(&user.window, &drop);
        QTRY_COMPARE(user.window.document().path(), good);

        writeFile(user.folder.filePath("bad.vrs").toStdString(), "hello");
        user.expect({user.press("OK"), user.press("OK")});
        user.window.commands().open({user.folder.filePath("bad.vrs")});
        QVERIFY(user.lastMessage.contains("bad.vrs seems to be text"));
        user.window.commands().attach(INT32_MAX, CaptureLevel::Operators);
        QVERIFY(user.lastMessage.contains("no such process"));
        QCOMPARE(user.window.view().recording().steps().size(), 100U);
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
