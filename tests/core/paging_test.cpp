// Long recordings, with so little memory that nearly all of their events are read back from the file.
#include <QtTest/qtest.h>

#include <QTemporaryDir>
#include <fstream>
#include <random>
#include <thread>

#include "capture/host/session/live_file.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/query/overview.h"
#include "core/folder/contents.h"
#include "core/formats/vrs/reader.h"
#include "core/report/html.h"
#include "core/report/summary.h"
#include "core/store/lane_view.h"
#include "core/torch/memory_state.h"
#include "tests/support/sample_recording.h"

using namespace vramscope;

namespace {

/// Bursts and silences of every length, spikes of one event, and blocks that live for any time.
RecordingPtr restlessRecording(int rounds, Store& store, const std::function<void()>& afterRound = {}) {
    std::mt19937 random(1);
    const TrackId thread = store.add(Track{});
    const TrackId stream = store.add(Track{.kind = TrackKind::Stream, .space = cuda(0)});
    std::vector<SliceId> running;
    std::vector<MemoryEventId> blocks;
    Timestamp time = 0;
    for (int i = 0; i < rounds; ++i) {
        time += static_cast<Duration>(random() % (random() % 3000 == 0 ? 400'000 : 20));
        if (running.size() > (random() % 5000 == 0 ? 0 : 1) && (running.size() == 4 || random() % 2 == 0)) {
            store.endSlice(running.back(), time);
            running.pop_back();
        }
        if (running.size() < (random() % 500 == 0 ? 4 : 3))
            running.push_back(store.add(
                Slice{.start = ++time, .track = thread, .lane = static_cast<std::uint16_t>(running.size())}));
        if (i % 3 == 0) store.add(GpuWork{.start = time, .end = ++time, .track = stream});
        const auto bytes = static_cast<std::int64_t>(random() % (random() % 4000 == 0 ? 1'000'000 : 1000));
        MemoryEvent event{.time = time, .totals = {bytes, bytes + 5, i < 100 ? kUnknown : bytes * 2}};
        if (!blocks.empty() && random() % 100 < 49) {
            std::swap(blocks.back(),
                      blocks[blocks.size() - 1 - random() % (random() % 50 == 0 ? blocks.size() : 1)]);
            event.action = MemoryAction::Free;
            event.origin = blocks.back();
            blocks.pop_back();
        }
        const MemoryEventId id = store.add(cuda(0), event);
        if (event.makesBlock()) blocks.push_back(id);
        if (afterRound) afterRound();
    }
    return store.snapshot();
}

std::vector<std::vector<Timestamp>> viewsOf(const Recording& recording) {
    std::mt19937_64 random(2);
    std::vector<std::vector<Timestamp>> views;
    for (const Duration columns : {20, 150, 1400}) {
        for (Duration width = recording.range.end / columns; width > 0; width /= 3) {
            auto& edges = views.emplace_back(
                1, static_cast<Timestamp>(random() % (recording.range.end - width * columns + 1)));
            while (std::ssize(edges) <= columns) edges.push_back(edges.back() + width);
        }
    }
    return views;
}

bool isWithin(const TotalsExtent& inner, const TotalsExtent& outer) {
    TotalsExtent both = outer;
    both.include(inner);
    return both == outer;
}

} // namespace

class PagingTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;
    RecordingPtr whole_, paged_;
    std::vector<MemoryEvent> events_;

    std::string pathOf(const char* name) const { return folder_.filePath(name).toStdString(); }

private slots:
    void initTestCase() {
        qputenv("VRAMSCOPE_MEMORY_MIB", "4");
        Store store;
        whole_ = restlessRecording(300'000, store);
        vrs::save(*whole_, pathOf("restless.vrs"));
        paged_ = openRecording(pathOf("restless.vrs"));
        QVERIFY(paged_->slices.isPaged() && paged_->gpuWork.isPaged() &&
                paged_->memory.at(cuda(0)).events.isPaged());
        for (const MemoryEvent& event : whole_->memory.at(cuda(0)).events) events_.push_back(event);
    }

    void drawingMissesNoPeakAndInventsNone() {
        for (const std::vector<Timestamp>& edges : viewsOf(*whole_)) {
            std::vector<TotalsExtent> exact(edges.size() - 1);
            std::size_t next = 0;
            while (events_[next].time < edges[0]) ++next;
            const std::size_t first = next;
            for (std::size_t x = 0; x < exact.size(); ++x) {
                if (next > 0) exact[x] = TotalsExtent::of(events_[next - 1].totals);
                for (; next < events_.size() &&
                       events_[next].time < edges[x + 1] + (x + 1 == exact.size() ? 1 : 0);
                     ++next)
                    exact[x].include(TotalsExtent::of(events_[next].totals));
            }
            const std::vector<TotalsExtent> drawn =
                paged_->memory.at(cuda(0)).sample(edges, paged_->range.end);
            QVERIFY(drawn == whole_->memory.at(cuda(0)).sample(edges, whole_->range.end));
            if (next - first < 50'000) QVERIFY(drawn == exact);
            const auto around = [](const std::vector<TotalsExtent>& columns, std::size_t x) {
                TotalsExtent all = columns[x];
                all.include(columns[x > 0 ? x - 1 : x]);
                all.include(columns[std::min(x + 1, columns.size() - 1)]);
                return all;
            };
            for (std::size_t x = 0; x < exact.size(); ++x)
                QVERIFY(isWithin(exact[x], around(drawn, x)) && isWithin(drawn[x], around(exact, x)));

            if (first == next) continue;
            const auto highest = std::max_element(
                &events_[first], events_.data() + next,
                [](const auto& a, const auto& b) { return a.totals.allocated < b.totals.allocated; });
            QCOMPARE(highestEventIn(paged_->memory.at(cuda(0)), {edges.front(), edges.back()}).index(),
                     static_cast<std::size_t>(highest - events_.data()));
        }
    }

    void everyColumnThatAnItemTouchesIsDrawn() {
        std::map<std::pair<TrackId, std::size_t>, std::vector<TimeRange>> lanes;
        for (std::size_t i = 0; i < whole_->slices.size(); ++i)
            lanes[{whole_->slices[i].track, whole_->slices[i].lane}].push_back(whole_->rangeOf(SliceId(i)));
        for (const GpuWork& work : whole_->gpuWork) lanes[{work.track, 0}].push_back({work.start, work.end});
        QCOMPARE(lanes.size(), 5U);
        for (const std::vector<Timestamp>& edges : viewsOf(*whole_)) {
            for (const auto& [place, items] : lanes) {
                const LaneView lane(*paged_, place.first, place.second);
                std::vector<int> drawn(edges.size() + 1), touched(edges.size() + 1); // With a margin of one.
                for (const LaneRun& run : lane.sample(edges)) {
                    for (int x = run.firstColumn; x <= run.lastColumn; ++x) ++drawn[x + 1];
                }
                const auto columnOf = [&](Timestamp time) {
                    return std::clamp<Duration>((time - edges[0]) / (edges[1] - edges[0]) + 1, 1,
                                                std::ssize(edges) - 1);
                };
                touched.front() = touched.back() = 1;
                for (const TimeRange item : items) {
                    if (item.end >= edges.front() && item.start <= edges.back())
                        std::fill(&touched[columnOf(item.start)], &touched[columnOf(item.end) + 1], 1);
                }
                for (std::size_t x = 1; x < edges.size(); ++x)
                    QVERIFY(drawn[x] >= touched[x] &&
                            drawn[x] <= (touched[x - 1] | touched[x] | touched[x + 1]));
                const auto reaching = std::find_if(items.begin(), items.end(),
                                                   [&](TimeRange item) { return item.end >= edges[0]; });
                QCOMPARE(lane.firstReaching(edges[0]), static_cast<std::size_t>(reaching - items.begin()));
            }
        }
    }

    void blocksEndWhereTheyAreFreed() {
        std::vector<std::size_t> ends(events_.size(), SIZE_MAX);
        for (std::size_t i = 0; i < events_.size(); ++i) {
            if (events_[i].origin) ends[events_[i].origin.index()] = ends[i] = i;
        }
        const SpaceMemory& memory = paged_->memory.at(cuda(0));
        for (std::size_t i = 0; i < ends.size(); ++i)
            QCOMPARE(std::min(memory.endIndexOf(i), ends.size()), std::min(ends[i], ends.size()));
        for (const std::size_t moment : {0, 77, 65'536, 65'537, 222'222, 300'000}) {
            std::vector<MemoryEventId> alive;
            for (std::size_t i = 0; i < moment; ++i) {
                if (ends[i] >= moment) alive.emplace_back(i);
            }
            QVERIFY(blocksAliveAt(memory, moment) == alive);
        }
    }

    void everyAnswerIsTheSameFromTheFile() {
        const RecordingPtr whole = testing::sampleRecording(20'000);
        vrs::save(*whole, pathOf("sample.vrs"));
        const RecordingPtr paged = openRecording(pathOf("sample.vrs"));
        QVERIFY(paged->slices.isPaged());
        QCOMPARE(summaryJson(*paged), summaryJson(*whole));
        QCOMPARE(htmlReport(*paged), htmlReport(*whole));
    }

    void aCaptureIsReadBackWhileItGrows_data() {
        QTest::addColumn<QString>("path");
        QTest::newRow("file") << folder_.filePath("live.vrs");
        QTest::newRow("device") << "/dev/null";
    }

    void aCaptureIsReadBackWhileItGrows() {
        QFETCH(const QString, path);
        LiveFile file(path.toStdString());
        Store store;
        store.pageFrom(file.archive(), 0);
        std::mutex mutex;
        RecordingPtr published = store.snapshot();
        std::atomic<int> mistakes = 0;
        const auto latest = [&] {
            const std::lock_guard lock(mutex);
            return published;
        };
        const auto repeat = [&](const std::function<void(const Recording&)>& work) {
            return std::jthread([&, work](const std::stop_token& stop) {
                while (!stop.stop_requested()) {
                    work(*latest());
                    std::this_thread::sleep_for(std::chrono::milliseconds(2));
                }
            });
        };
        const auto check = [&](const Recording& part) {
            for (std::size_t i = 0; i < part.slices.size(); i += 7) {
                const TimeRange range = whole_->rangeOf(SliceId(i));
                mistakes +=
                    part.rangeOf(SliceId(i)) != TimeRange{range.start, std::min(range.end, part.range.end)} &&
                    range.end < part.range.end;
            }
            if (part.memory.empty()) return;
            const std::size_t moment = part.memory.at(cuda(0)).events.size();
            mistakes += blocksAliveAt(part.memory.at(cuda(0)), moment) !=
                        blocksAliveAt(whole_->memory.at(cuda(0)), moment);
            mistakes +=
                part.memory.at(cuda(0)).sample(std::array{Timestamp{0}, part.range.end}, kNever)[0].high !=
                part.memory.at(cuda(0)).peak;
        };
        {
            const std::array threads{repeat([&file](const Recording& part) { file.append(part); }),
                                     repeat(check), repeat(check)};
            int rounds = 0;
            restlessRecording(300'000, store, [&] {
                if (++rounds % 1500 != 0) return;
                while (rounds == 150'000 && !file.archive()->holds(tableKey<MemoryEvent>(cuda(0)), 30))
                    std::this_thread::yield();
                const std::lock_guard lock(mutex);
                published = store.snapshot();
            });
        }
        check(store.current());
        QCOMPARE(mistakes, 0);
    }

    void aFileThatIsOverwrittenGivesAnErrorAndNoWrongRow() {
        const std::string path = pathOf("overwritten.vrs");
        vrs::save(*whole_, path);
        const RecordingPtr recording = openRecording(path);
        const std::string summary = summaryJson(*recording);
        vrs::save(*testing::sampleRecording(1), path + ".new");
        const std::string other = readFile(path + ".new").value_or("");
        QVERIFY(link(path.c_str(), (path + ".old").c_str()) == 0);
        vrs::save(*recording, path); // Our own saves leave the old bytes alone.
        QCOMPARE(summaryJson(*recording), summary);
        std::ofstream(path + ".old") << other;
        QVERIFY_THROWS_EXCEPTION(RowsLost, summaryJson(*recording));
    }

    void aLongFileHasAPreviewWithItsPeak() {
        QVERIFY(!vrs::readPreview(pathOf("restless.vrs")));
        Store store;
        const RecordingPtr whole = restlessRecording(600'000, store);
        vrs::save(*whole, pathOf("long.vrs"));
        const RecordingPtr preview = vrs::readPreview(pathOf("long.vrs"));
        QVERIFY(preview && preview->eventCount() < 20'000 && preview->range == whole->range);
        QVERIFY(preview->memory.at(cuda(0)).peak == whole->memory.at(cuda(0)).peak);
        QCOMPARE(preview->lanes[0].size(), whole->lanes[0].size());

        const TimeRange latest = latestPartOf(*whole, whole->range, 200'000);
        const std::size_t events = 600'000 - whole->memory.at(cuda(0)).eventsBefore(latest.start);
        QVERIFY(latest.end == whole->range.end && events > 90'000 && events < 130'000);
    }
};

QTEST_APPLESS_MAIN(PagingTest)
#include "paging_test.moc"
