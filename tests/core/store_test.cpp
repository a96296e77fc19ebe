#include <QtTest/qtest.h>

#include <thread>

#include "core/analysis/query/axis.h"
#include "tests/support/sample_recording.h"

using namespace vramscope;

class StoreTest : public QObject {
    Q_OBJECT

private slots:
    void aSnapshotStaysTheSameWhileTheColumnGrows() {
        Column<std::size_t> column;
        for (std::size_t i = 0; i < 3000; ++i) column.append(i);
        const Column<std::size_t> snapshot = column;
        std::jthread writer([&column] {
            for (std::size_t i = 3000; i < 200'000; ++i) column.append(i);
        });
        std::size_t expected = 0;
        for (const std::size_t value : snapshot) QCOMPARE(value, expected++);
        writer.join();
        QCOMPARE(expected, 3000U);
        for (const std::size_t limit : {0, 1, 2047, 2048, 77'777, 200'000}) {
            QCOMPARE(column.partitionPoint([limit](std::size_t value) { return value < limit; }), limit);
        }
    }

    void theIndexAxisCountsOperators() {
        const RecordingPtr recording = testing::sampleRecording(2);
        const Axis axis(*recording, AxisMode::Index);
        QCOMPARE(axis.valueAt(200), 1.0);
        QCOMPARE(axis.valueAt(350), 1.5);
        QCOMPARE(axis.timeAt(3), 1100);
        for (const Timestamp time : {0, 99, 777, 2000}) QCOMPARE(axis.timeAt(axis.valueAt(time)), time);
    }

    void rowsThatWouldMisleadReadersAreRefused() {
        Store store;
        const TrackId track = store.add(Track{});
        store.add(Slice{.start = 10, .track = track});
        QVERIFY_THROWS_EXCEPTION(InvalidRow, store.add(Slice{.start = 9, .track = track}));
        QVERIFY_THROWS_EXCEPTION(InvalidRow,
                                 store.add(Slice{.start = 11, .track = track, .parent = SliceId(1)}));
        QVERIFY_THROWS_EXCEPTION(InvalidRow, store.add(GpuWork{.track = track}));
        QVERIFY_THROWS_EXCEPTION(InvalidRow, store.endSlice(SliceId(0), 9));
        QCOMPARE(store.current().eventCount(), 1U);
    }
};

QTEST_APPLESS_MAIN(StoreTest)
#include "store_test.moc"
