#include <QtTest/qtest.h>

#include <random>
#include <thread>

#include "core/analysis/axis.h"
#include "core/analysis/samplers.h"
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

    void memorySamplesEqualBruteForce() {
        std::mt19937 random(1);
        Store store;
        Timestamp time = 0;
        for (int i = 0; i < 20'000; ++i) {
            const auto bytes = static_cast<std::int64_t>(random() % 1'000'000);
            time += static_cast<Duration>(random() % 20);
            store.add(
                0, MemoryEvent{.time = time, .totals = {bytes, bytes + 5, i < 100 ? kUnknown : bytes * 2}});
        }
        const DeviceMemory& memory = store.current().memory.at(0);
        for (const Duration width : {1, 37, 5000, 60'000}) {
            std::vector<Timestamp> edges{static_cast<Timestamp>(random() % 1000)};
            while (edges.size() < 50 && edges.back() + width < time) edges.push_back(edges.back() + width);
            const std::vector<TotalsExtent> columns = sampleMemory(memory, edges, time);
            for (std::size_t x = 0; x + 1 < columns.size(); ++x) {
                TotalsExtent expected = TotalsExtent::of(memory.totalsAt(edges[x] - 1));
                for (const MemoryEvent& event : memory.events) {
                    if (event.time >= edges[x] && event.time < edges[x + 1])
                        expected.include(TotalsExtent::of(event.totals));
                }
                QVERIFY(columns[x] == expected);
            }
        }
        QVERIFY(highestEventIn(memory, {0, time}) == memory.peakEvent);
    }

    void everyColumnThatASliceTouchesIsDrawn() {
        const RecordingPtr recording = testing::sampleRecording(200);
        const LaneView lane(*recording, recording->slices[recording->operators[0]].track, 0);
        for (const Duration width : {7, 130, 4100}) {
            std::vector<Timestamp> edges;
            for (Timestamp time = 53; edges.size() < 40; time += width) edges.push_back(time);
            std::vector<int> drawn(edges.size() - 1);
            for (const LaneRun& run : sampleLane(lane, edges)) {
                for (int x = run.firstColumn; x <= run.lastColumn; ++x) ++drawn[x];
            }
            for (std::size_t x = 0; x < drawn.size(); ++x) {
                bool touched = false;
                for (std::size_t i = 0; i < lane.size(); ++i)
                    touched |= lane.rangeOf(i).start < edges[x + 1] && lane.rangeOf(i).end >= edges[x];
                QCOMPARE(drawn[x], touched ? 1 : 0);
            }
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
