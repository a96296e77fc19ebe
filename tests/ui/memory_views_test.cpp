// The memory views, on faults that are planted in a live job on the stand-in runtime.
#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QAbstractItemView>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTableView>
#include <QToolButton>

#include "core/analysis/allocator/what_if.h"
#include "tests/ui/window_driver.h"
#include "ui/panels/answer_tabs.h"
#include "ui/panels/details_panel.h"
#include "ui/panels/findings_panel.h"
#include "ui/panels/flame_panel.h"
#include "ui/panels/segment_panel.h"
#include "ui/plots/memory_plot.h"
#include "ui/plots/theme.h"

using namespace vramscope;
using namespace vramscope::ui;
using testing::Job;
using testing::pixelsOf;
using testing::WindowDriver;

namespace {

constexpr int kPatience = 60'000;

void openTab(WindowDriver& user, AnswerTabs::Tab tab) {
    auto& tabs = user.find<QTabBar>();
    QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(tab).center());
}

const BoxCanvas::Box* boxStarting(const BoxCanvas& canvas, const QString& label) {
    for (const BoxCanvas::Box& box : canvas.boxes()) {
        if (box.label.startsWith(label)) return &box;
    }
    return nullptr;
}

} // namespace

class MemoryViewsTest : public QObject {
    Q_OBJECT

    QTemporaryDir home_;
    std::unique_ptr<Job> job_;

    /// Attaches to the job with an empty device, and then has it run `call`.
    void watch(WindowDriver& user, const QByteArray& call) {
        job_->call(R"(["reset"])");
        user.window.commands().attach(job_->pid(), CaptureLevel::Operators);
        QTRY_VERIFY_WITH_TIMEOUT(user.window.view().recording().metadata.hasOperators, kPatience);
        job_->send(call);
    }

    static void detach(WindowDriver& user) {
        user.clickButton("Detach");
        QTRY_VERIFY_WITH_TIMEOUT(!user.window.view().isLive(), kPatience);
    }

private slots:
    void initTestCase() {
        testing::keepSettingsIn(home_);
        if (testing::standinEnvironment().isEmpty()) QSKIP("The stand-in CUDA runtime is not built.");
        job_ = std::make_unique<Job>("memory_job.py", testing::standinEnvironment());
    }

    void cleanupTestCase() { job_.reset(); }

    void aLeakIsReportedWhileLiveAndOneClickShowsItsLine() {
        WindowDriver user;
        ViewState& view = user.window.view();
        watch(user, R"(["leak_for", 5])");
        QTRY_VERIFY_WITH_TIMEOUT(user.headlines().contains("remember keeps 32.0 KiB more"), kPatience);
        QVERIFY(view.isLive() && user.headlines().contains("The device fills in about"));
        user.clickButton("Show");
        QTRY_VERIFY(user.find<DetailsPanel>().toPlainText().contains("kept.append(output[:2].clone())"));
        QVERIFY(user.find<QLineEdit>("search").text().startsWith("memory_job.py:"));
        QTRY_VERIFY(user.tableRows().join('\n').contains("remember|"));

        // The leak's blocks now fill the plot, and each can be clicked.
        job_->waitForAnswer();
        auto& canvas = user.find<QWidget>("memoryCanvas");
        const QPoint onBlock(canvas.width() / 2, canvas.height() - 12);
        const Selection example = view.selection();
        view.show(TimeRange{view.pinned().value_or(0) - kMillisecond, view.pinned().value_or(0)});
        QTRY_VERIFY(user.find<MemoryPlot>().explanationAt(onBlock).contains("32.0 KiB, still alive"));
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, onBlock);
        QVERIFY(view.selection() != example && std::holds_alternative<MemoryEventRef>(view.selection()));

        QTest::keyClick(&user.find<QLineEdit>("search"), Qt::Key_Return);
        QTRY_VERIFY(user.find<QLabel>("matches").text().contains(" of "));
        detach(user);
    }

    void fragmentationLeadsToTheSegmentsAndToAReplay() {
        WindowDriver user;
        ViewState& view = user.window.view();
        watch(user, R"(["oom_fragmentation"])");
        job_->waitForAnswer();
        QTRY_VERIFY_WITH_TIMEOUT(user.headlines().contains("Out of memory: fragmentation"), kPatience);
        detach(user);
        user.clickButton("Show");
        auto& segments = user.find<SegmentPanel>();
        QTRY_VERIFY(segments.isVisible() &&
                    boxStarting(segments, "1.76 GiB reserved, 1.58 GiB free, largest hole 270 MiB"));
        QVERIFY(pixelsOf(segments, Theme(user.window.palette()).alarm) > 100);

        openTab(user, AnswerTabs::Flame);
        auto& flame = user.find<FlamePanel>();
        QTRY_VERIFY(boxStarting(flame, "all · 180 MiB"));
        QTest::mouseClick(&user.find<QToolButton>("moment"), Qt::LeftButton);
        QTRY_VERIFY(boxStarting(flame, "all · 1.76 GiB"));
        view.select({});
        QTest::mouseClick(flame.viewport(), Qt::LeftButton, {}, flame.boxes().back().rect.center().toPoint());
        QVERIFY(user.find<DetailsPanel>().toPlainText().contains("Allocation on cuda:0"));

        openTab(user, AnswerTabs::Findings);
        QTRY_VERIFY(user.find<FindingsPanel>().toPlainText().contains("Set PYTORCH_CUDA_ALLOC_CONF="));
        openTab(user, AnswerTabs::WhatIf);
        const auto& verdict = user.find<QLabel>("verdict");
        QTRY_VERIFY(verdict.text().contains("The OOM would not have happened"));
        QTRY_VERIFY(pixelsOf(user.find<QWidget>("memoryCanvas"), Theme(user.window.palette()).prediction) >
                    200);
        QTest::keyClicks(&user.find<QLineEdit>("allocConf"), "max_split_size_mb:1");
        user.clickButton("Replay");
        QTRY_VERIFY(verdict.text().contains("needs a whole number of MiB from 20"));
        QTest::keyClicks(&user.find<QLineEdit>("allocConf"), "024");
        QTest::keyClicks(&user.find<QLineEdit>("capacity"), "1GiB");
        user.clickButton("Replay");
        QTRY_VERIFY(verdict.text().contains("would run out of memory"));
        QVERIFY(view.prediction()->endsEarly);
    }

    void whatIsAliveFollowsTheCursor() {
        WindowDriver user;
        user.window.commands().open({VRAMSCOPE_SOURCE "/tests/fuzz/seeds/pickle/snapshot.pickle"});
        openTab(user, AnswerTabs::Alive);
        QTRY_VERIFY(user.tableRows().value(0).startsWith("train.py:12 forward|3.00 MiB|1|"));
        auto& canvas = user.find<QWidget>("memoryCanvas");
        QTest::mouseMove(&canvas, {canvas.width() - 20, 60});
        QTRY_VERIFY(user.tableRows().value(0).startsWith("train.py:44 <module>|2.00 MiB|1|"));
        user.find<QComboBox>("holders").setCurrentIndex(static_cast<int>(GroupBy::Module));
        QTRY_VERIFY(user.find<QLabel>("whyEmpty").text().contains("with_stack=True"));
    }

    void aFileWithoutBlocksGetsALineOnHowToRecordThem() {
        WindowDriver user;
        user.window.commands().open({VRAMSCOPE_SOURCE "/tests/fuzz/seeds/csv/graph.csv"});
        openTab(user, AnswerTabs::Alive);
        QTRY_VERIFY(user.find<QLabel>("whyEmpty").text().contains("_record_memory_history"));
        openTab(user, AnswerTabs::WhatIf);
        QVERIFY(user.find<QLabel>("verdict").text().contains("_record_memory_history"));
    }
};

QTEST_MAIN(MemoryViewsTest)
#include "memory_views_test.moc"
