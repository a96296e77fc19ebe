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

    QTemporaryDir home_;

private slots:
    void initTestCase() {
        testing::keepSettingsIn(home_);
        if (testing::standinEnvironment().isEmpty()) QSKIP("The stand-in CUDA runtime is not built.");
    }

    void eachControlRedrawsThePrediction() {
        constexpr int kPatience = 60'000;
        testing::Job job("plan_job.py", testing::standinEnvironment());
        testing::WindowDriver user;
        job.call(R"(["reset"])");
        user.window.commands().attach(job.pid(), CaptureLevel::Full);
        QTRY_VERIFY_WITH_TIMEOUT(user.window.view().recording().metadata.hasOperators, kPatience);
        job.call(R"(["run", {"model": "transformer", "batch": 6}])");
        user.clickButton("Detach");
        QTRY_VERIFY_WITH_TIMEOUT(!user.window.view().isLive(), kPatience);
        user.window.view().setSpace(cuda(0));
        user.find<AnswerTabs>().open(AnswerTabs::Plan);

        const auto says = [&user](const char* words) {
            return user.find<QTextBrowser>("planText").toPlainText().contains(words);
        };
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
};

QTEST_MAIN(PlanViewTest)
#include "plan_view_test.moc"
