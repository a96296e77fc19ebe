// A picture of the page must not depend on how quick the machine is.
#include <QtTest/qtest.h>

#include <QTableView>

#include "core/formats/open.h"
#include "tests/ui/window_driver.h"
#include "ui/shell/pages/recording_page.h"
#include "ui/state/strips_state.h"

using namespace vramscope;

namespace {

constexpr int kAnHourMs = 3'600'000;

struct ShownPage {
    ShownPage() {
        page.resize(1600, 1000);
        page.show();
    }

    void openSample() { view.reset(openRecording(VRAMSCOPE_SOURCE "/resources/sample/train.vrs"), false); }
    int tableRows() const { return page.findChild<QTableView*>("table")->model()->rowCount(); }

    ui::ViewState view;
    ui::RecordingPage page{view};
};

} // namespace

class PngTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { testing::keepSettingsIn(home_); }

    void itWaitsForWorkThatOtherWorkCauses() {
        constexpr int kLinks = 50;
        ShownPage shown;
        QObject receiver;
        ui::LatestJob job;
        int links = 0;
        // Each link is a delay, a worker and a queued call. Only the last gives the page something to show.
        ui::Delay delay([&] {
            job.submit([] { return 1; },
                       [&](int done) {
                           links += done;
                           QMetaObject::invokeMethod(
                               &receiver, [&] { links < kLinks ? delay.start() : shown.openSample(); },
                               Qt::QueuedConnection);
                       });
        });
        delay.start(kAnHourMs);
        const QImage picture = QImage::fromData(shown.page.toPng());
        QCOMPARE(links, kLinks);
        QVERIFY(shown.tableRows() > 0);

        ShownPage direct;
        direct.openSample();
        QCOMPARE(picture, QImage::fromData(direct.page.toPng()));
    }

    void theCriticalPathIsThereThoughItIsPutOff() {
        ShownPage shown;
        ui::StripsState strips(shown.view);
        shown.openSample();
        QVERIFY(strips.strips().path.bars.empty());
        shown.page.toPng();
        QVERIFY(!strips.strips().path.bars.empty());
    }

    void aRecordingThatKeepsGrowingDoesNotHoldItUp() {
        ShownPage shown;
        shown.openSample();
        QTimer poll;
        int polls = 0;
        poll.callOnTimeout([&] {
            ++polls;
            shown.view.grow(shown.view.snapshot(), true);
        });
        poll.start(0);
        QVERIFY(!shown.page.toPng().isEmpty());
        QVERIFY(shown.tableRows() > 0);
        QCOMPARE(polls, 0);
        QTRY_VERIFY(polls > 0);
    }

    void aResultIsDeliveredOnce() {
        ui::LatestJob job;
        std::vector<int> delivered;
        const auto deliver = [&delivered](int value) { delivered.push_back(value); };
        for (const int value : {1, 2, 3}) job.submit([value] { return value; }, deliver);
        ui::PendingWork::finishAll();
        QCOMPARE(delivered, (std::vector{1, 3}));
        job.submit([] { return 4; }, deliver);
        QTRY_COMPARE(delivered, (std::vector{1, 3, 4}));
    }

private:
    QTemporaryDir home_;
};

QTEST_MAIN(PngTest)
#include "png_test.moc"
