// The timeline's tracks and arrows, the tables' trees and highlights, ranks, and comparisons.
#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QComboBox>
#include <QDir>
#include <QLabel>
#include <QScrollBar>
#include <QTabBar>
#include <QTableView>
#include <QTextBrowser>

#include "tests/ui/window_driver.h"
#include "ui/panels/answer_tabs.h"
#include "ui/plots/theme.h"
#include "ui/plots/timeline.h"

using namespace vramscope;
using testing::WindowDriver;

namespace {

const QString kTrace = VRAMSCOPE_SOURCE "/tests/fuzz/seeds/json/trace.json";
const QString kTraining = VRAMSCOPE_SOURCE "/tests/fixtures/v1.0.vrs";

void click(QWidget& widget, QPoint point, Qt::KeyboardModifiers modifiers = {}) {
    QTest::mouseClick(&widget, Qt::LeftButton, modifiers, point);
}

void clickRow(QTableView& table, int row, Qt::KeyboardModifiers modifiers = {}) {
    click(*table.viewport(), table.visualRect(table.model()->index(row, 0)).center(), modifiers);
}

} // namespace

class TimeViewsTest : public QObject {
    Q_OBJECT

    QTemporaryDir home_;

private slots:
    void initTestCase() { testing::keepSettingsIn(home_); }

    void arrowsLeadToTheLaunchTheKernelAndBackward() {
        WindowDriver user;
        user.window.commands().open({kTrace});
        ui::ViewState& view = user.window.view();
        const Recording& recording = view.recording();
        auto& timeline = user.find<ui::Timeline>();
        click(timeline, timeline.rectOf(recording.operatorAt(0)).center().toPoint());
        QTRY_COMPARE(view.links().arrows.size(), 3U);
        QStringList arrows;
        for (const Arrow& arrow : view.links().arrows)
            arrows << QString::fromStdString(describe(recording, arrow.from).title + " > " +
                                             describe(recording, arrow.to).title);
        QCOMPARE(arrows, QStringList({"aten::addmm > cudaLaunchKernel", "cudaLaunchKernel > gemm<float>",
                                      "aten::addmm > AddmmBackward0"}));
        QVERIFY(timeline.explanationAt(timeline.rectOf(GpuWorkId(0)).center().toPoint())
                    .contains("void gemm&lt;float&gt;(int)"));
        user.find<QAction>("measure").trigger();
        QCOMPARE(view.marked()->duration(), 30'500);
    }

    void aPinnedTrackStaysWhileTheRestScrollAndAnyTrackCollapses() {
        WindowDriver user;
        user.window.resize(1280, 720);
        user.window.commands().open({kTrace});
        auto& timeline = user.find<ui::Timeline>();
        auto& scrollBar = *timeline.findChild<QScrollBar*>();
        QTRY_VERIFY(scrollBar.maximum() > 0);
        const auto& rows = [&timeline] { return timeline.trackLayout().rows(); };
        const TrackId track = rows()[2].track;
        click(timeline, rows()[2].pinButton().center());
        QCOMPARE(rows()[0].track, track);
        const auto before = rows();
        scrollBar.setValue(scrollBar.maximum());
        QCOMPARE(rows()[0].top, before[0].top);
        QCOMPARE(rows()[1].top, before[1].top - scrollBar.maximum());

        click(timeline, {40, rows()[0].top + 4});
        QVERIFY(rows()[0].choice.isCollapsed && rows()[0].bottom() < before[0].bottom());
        user.find<QAction>("collapseAll").trigger();
        QCOMPARE(scrollBar.maximum(), 0);
    }

    void theCriticalPathIsARowOfTheTimelineAndATable() {
        WindowDriver user;
        user.window.commands().open({kTrace});
        auto& timeline = user.find<ui::Timeline>();
        const auto path = [&timeline] { return timeline.trackLayout().strips().at(0); };
        QTRY_VERIFY(!path().strip->bars.empty());
        const QPoint point(timeline.rectOf(user.window.view().recording().operatorAt(0)).toRect().left() + 2,
                           path().top + 3);
        QVERIFY(timeline.explanationAt(point).contains("Critical path: "));
        click(timeline, point);
        QCOMPARE(describe(user.window.view().recording(), user.window.view().selection()).title,
                 "aten::addmm");
        user.find<ui::AnswerTabs>().open(ui::AnswerTabs::Time);
        QTRY_VERIFY(user.tableRows().join('\n').contains("operators on the CPU"));
    }

    void aHangLeadsToTheThreads() {
        WindowDriver user;
        user.window.commands().open({VRAMSCOPE_SOURCE "/tests/fuzz/seeds/vrs/stuck.vrs"});
        user.find<ui::AnswerTabs>().open(ui::AnswerTabs::Operators);
        auto& threads = user.find<QTextBrowser>("threads");
        QTRY_VERIFY((user.find<ui::AnswerTabs>().showNextFinding(), threads.isVisible()));
        QTRY_VERIFY(threads.toPlainText().contains("MainThread waits on a lock"));
        QVERIFY(threads.toPlainText().contains("<module>"));
    }

    void aRowHighlightsAllItsCallsUntilEscape() {
        WindowDriver user;
        user.window.commands().open({kTraining});
        user.find<ui::AnswerTabs>().open(ui::AnswerTabs::Kernels);
        auto& table = user.find<QTableView>("table");
        QTRY_COMPARE(table.model()->headerData(0, Qt::Horizontal), "Kernel");
        auto& timeline = user.find<ui::Timeline>();
        const QColor accent = ui::Theme(timeline.palette()).accent;
        const int plain = testing::pixelsOf(timeline, accent);
        clickRow(table, 0);
        QTRY_VERIFY(user.window.view().highlight() != nullptr);
        std::size_t count = 0;
        for (const auto& [place, lane] : *user.window.view().highlight()) count += lane.size();
        QCOMPARE(QString::number(count), user.tableRows()[0].section('|', 1, 1));
        QVERIFY(testing::pixelsOf(timeline, accent) > plain);
        user.find<QAction>("clear").trigger();
        QCOMPARE(user.window.view().highlight(), nullptr);
    }

    void theModuleTreeClosesAndOpens() {
        WindowDriver user;
        user.window.commands().open({kTraining});
        user.find<ui::AnswerTabs>().open(ui::AnswerTabs::Modules);
        QTRY_VERIFY(user.tableRows().value(0).startsWith("Sequential"));
        const qsizetype rows = user.tableRows().size();
        auto& table = user.find<QTableView>("table");
        click(*table.viewport(), {6, 8});
        QTRY_COMPARE(user.tableRows().size(), rows - 3);
        clickRow(table, 0);
        QTest::keyClick(&table, Qt::Key_Right);
        QTRY_COMPARE(user.tableRows().size(), rows);
    }

    void aFolderIsWatchedAndItsRanksOpenAloneOrTogether() {
        WindowDriver user;
        const QDir folder(user.folder.path());
        const auto put = [&](const QString& name, const QByteArray& bytes) {
            folder.mkpath(name.section('/', 0, 0));
            QFile file(folder.filePath(name));
            QVERIFY(file.open(QIODevice::WriteOnly) && file.write(bytes) == bytes.size());
        };
        QFile source(kTraining);
        QVERIFY(source.open(QIODevice::ReadOnly));
        const QByteArray whole = source.readAll();
        put("iteration_5/rank0.vrs", whole);
        put("iteration_5/rank1.vrs", whole.left(30));
        user.window.commands().open({folder.path()});
        auto& ranks = user.find<QTableView>("ranks");
        QCOMPARE(ranks.model()->rowCount(), 1);
        QVERIFY(user.find<QLabel>("folderProblems").text().contains("rank1.vrs"));
        put("iteration_5/rank1.vrs", whole);
        QTRY_COMPARE_WITH_TIMEOUT(ranks.model()->rowCount(), 2, 20'000);
        QVERIFY(user.find<QLabel>("folderProblems").isHidden());

        clickRow(ranks, 1);
        user.clickButton("Open rank");
        QVERIFY(user.window.document().path().endsWith("rank1.vrs"));
        const std::size_t kernels = user.window.view().recording().gpuWork.size();
        user.find<QAction>("backToRanks").trigger();
        clickRow(ranks, 0, Qt::ControlModifier);
        user.clickButton("Open 2 ranks together");
        QCOMPARE(user.window.view().recording().gpuWork.size(), 2 * kernels);

        put("iteration_10/rank0.vrs", whole);
        QTRY_COMPARE_WITH_TIMEOUT(user.find<QComboBox>("iteration").currentText(), "iteration 10", 20'000);
    }

    void aComparisonGetsItsTabAndItsCurve() {
        WindowDriver user;
        user.window.commands().open({kTraining});
        const QColor color = ui::Theme(user.window.palette()).prediction;
        QCOMPARE(testing::pixelsOf(user.window, color), 0);
        user.expect({WindowDriver::chooseFile(kTraining)});
        user.find<QAction>("compare").trigger();
        QTRY_VERIFY(user.find<QLabel>("measures").text().contains("(+0.0 %)"));
        QTRY_VERIFY(testing::pixelsOf(user.window, color) > 100);
        auto& tabs = user.find<QTabBar>();
        QTRY_VERIFY(tabs.rect().contains(tabs.tabRect(ui::AnswerTabs::Changes)));
        user.find<QAction>("endComparison").trigger();
        QTRY_COMPARE(testing::pixelsOf(user.window, color), 0);
    }
};

QTEST_MAIN(TimeViewsTest)
#include "time_views_test.moc"
