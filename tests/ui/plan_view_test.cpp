// The Plan view, on a live job on the stand-in runtime.
#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QTextBrowser>

#include "tests/ui/window_driver.h"
#include "ui/panels/answer_tabs.h"
#include "ui/plots/theme.h"

using namespace vramscope;
using namespace vramscope::ui;

class PlanViewTest : public QObject {
    Q_OBJECT

    static constexpr int kPatience = 60'000;
    QTemporaryDir home_;

    static void record(testing::WindowDriver& user, testing::Job& job, int batch, CaptureLevel level) {
        job.call(R"(["reset"])");
        user.window.commands().attach(job.pid(), level);
        QTRY_VERIFY_WITH_TIMEOUT(
            user.window.view().isLive() && user.window.view().recording().metadata.hasOperators, kPatience);
        job.call(R"(["run", {"model": "transformer", "batch": )" + QByteArray::number(batch) + "}]");
        user.clickButton("Detach");
        QTRY_VERIFY_WITH_TIMEOUT(!user.window.view().isLive(), kPatience);
        user.window.view().setSpace(cuda(0));
    }

    static bool panelSays(testing::WindowDriver& user, const char* words) {
        return user.find<QTextBrowser>("planText").toPlainText().contains(words);
    }

private slots:
    void initTestCase() {
        testing::keepSettingsIn(home_);
        if (testing::standinEnvironment().isEmpty()) QSKIP("The stand-in CUDA runtime is not built.");
    }

    void eachControlRedrawsThePrediction() {
        testing::Job job("plan_job.py", testing::standinEnvironment());
        testing::WindowDriver user;
        record(user, job, 6, CaptureLevel::Full);
        user.find<AnswerTabs>().open(AnswerTabs::Plan);

        const auto says = std::bind_front(panelSays, std::ref(user));
        auto& canvas = user.find<QWidget>("planCanvas");
        const Theme theme(user.window.palette());
        QTRY_VERIFY_WITH_TIMEOUT(says("With no change") && says("It fits"), kPatience);
        QVERIFY(testing::pixelsOf(canvas, theme.prediction) > 200);
        const QImage before = canvas.grab().toImage();
        auto& batch = user.find<QSpinBox>("planBatch");
        batch.selectAll();
        QTest::keyClicks(&batch, "400");
        QTRY_VERIFY(says("a batch of 400") && says("It does not fit"));
        QVERIFY(canvas.grab().toImage() != before);

        QTest::keyClicks(&user.find<QLineEdit>("planCheckpoint"), "blocks");
        QTRY_VERIFY(says("No module that ran matches \"blocks\""));
        QTest::keyClicks(&user.find<QLineEdit>("planCheckpoint"), ".*");
        QTest::keyClick(&user.find<QCheckBox>("planBf16"), Qt::Key_Space);
        QTRY_VERIFY(says("checkpointing of 6 modules (blocks.*) and bf16 autocast"));
        user.clickButton("Largest");
        QTRY_VERIFY_WITH_TIMEOUT(batch.value() != 400 && says("It fits"), kPatience);

        auto& suggestions = user.find<QComboBox>("planSuggestions");
        QTRY_VERIFY(suggestions.count() > 2);
        QTest::keyClick(&suggestions, Qt::Key_Down);
        QVERIFY(says("With FSDP over 8 ranks"));
        QCOMPARE(user.find<QSpinBox>("planShards").value(), 8);
        QCOMPARE(batch.value(), 0);
    }

    void aComparedRunGivesTheSecondBatchSize() {
        testing::Job job("plan_job.py", testing::standinEnvironment());
        testing::WindowDriver earlier, user;
        record(earlier, job, 2, CaptureLevel::Operators);
        record(user, job, 6, CaptureLevel::Operators);
        user.find<AnswerTabs>().open(AnswerTabs::Plan);

        const auto says = std::bind_front(panelSays, std::ref(user));
        auto& recorded = user.find<QLineEdit>("planRecordedBatch");
        QTest::keyClicks(&recorded, "6");
        user.find<QSpinBox>("planBatch").selectAll();
        QTest::keyClicks(&user.find<QSpinBox>("planBatch"), "48");
        QTRY_VERIFY_WITH_TIMEOUT(says("record a second run"), kPatience);

        user.window.view().compareWith(earlier.window.view().snapshot());
        user.find<AnswerTabs>().open(AnswerTabs::Plan);
        recorded.selectAll();
        QTest::keyClicks(&recorded, "2,6");
        QTRY_VERIFY_WITH_TIMEOUT(says("a batch of 48") && says("It fits"), kPatience);

        user.find<QAction>("endComparison").trigger();
        QTRY_VERIFY_WITH_TIMEOUT(says("Several values for one file"), kPatience);
    }
};

QTEST_MAIN(PlanViewTest)
#include "plan_view_test.moc"
