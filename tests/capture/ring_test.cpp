#include <QtTest/qtest.h>

#include <random>
#include <thread>
#include <utility>

#include "capture/host/schedule/history.h"
#include "core/report/summary.h"

using namespace vramscope;
using namespace vramscope::protocol;

namespace {

struct TestRing {
    static constexpr std::size_t kWords = 1024;
    RingHeader header{};
    std::array<std::uint64_t, kWords> words{};
    RingWriter writer{&header, kWords};
    RingReader reader{&header, kWords};
};

} // namespace

class RingTest : public QObject {
    Q_OBJECT

private slots:
    void everyRecordArrivesIntactOrIsCounted() {
        constexpr std::uint32_t kThreads = 4;
        constexpr std::uint32_t kEach = 50'000;
        const auto textOf = [](std::uint32_t id) {
            return std::string(id % 61, static_cast<char>('a' + id % 26));
        };
        TestRing ring;
        std::atomic<std::uint32_t> running = kThreads;
        std::vector<std::jthread> writers;
        for (std::uint32_t thread = 0; thread < kThreads; ++thread) {
            writers.emplace_back([&, thread] {
                for (std::uint32_t id = 1; id <= kEach; ++id) {
                    if (!ring.writer.write(thread, id, String{id}, textOf(id))) std::this_thread::yield();
                }
                --running;
            });
        }
        std::array<std::uint32_t, kThreads> last{};
        std::uint64_t received = 0;
        std::uint64_t lost = 0;
        for (bool mayGetMore = true; mayGetMore;) {
            mayGetMore = running > 0;
            while (const auto record = ring.reader.read()) {
                if (record->kind == Kind::Gap) {
                    lost += record->as<protocol::Gap>().value().count;
                    continue;
                }
                const std::uint32_t id = record->as<String>().value().id;
                QVERIFY(id > std::exchange(last.at(record->thread), id) && record->time == id);
                QCOMPARE(record->body.substr(sizeof(String)), textOf(id));
                ++received;
            }
            std::this_thread::yield();
        }
        QVERIFY(received > TestRing::kWords);
        QCOMPARE(received + lost + ring.reader.unreportedGap().count, kThreads * kEach);
    }

    void aFullRingMakesOneGap() {
        TestRing ring;
        std::int64_t time = 0;
        while (ring.writer.write(1, ++time, Launch{})) {
        }
        const std::int64_t firstLost = time;
        ring.reader.read();
        QVERIFY(!ring.writer.write(1, ++time, Launch{}));
        while (ring.reader.read()) {
        }
        QVERIFY(ring.writer.write(1, ++time, Launch{}));
        const Record record = ring.reader.read().value_or(Record{});
        QVERIFY(record.kind == Kind::Gap);
        QCOMPARE(record.as<protocol::Gap>().value().since, firstLost);
        QCOMPARE(record.as<protocol::Gap>().value().count, 2U);
    }

    void nonsenseFromTheJobIsCountedAndSkipped() {
        std::mt19937 random(3);
        RecordingBuilder builder;
        RecordDecoder decoder(builder);
        History history;
        for (std::int64_t time = 0; time < 100'000; ++time) {
            std::string body(random() % 2 == 0 ? 80 : random() % 80, '\0');
            for (std::size_t i = 0; i < body.size(); ++i) {
                // Mostly small numbers, which get past the first checks.
                body[i] = static_cast<char>(random() % 200 == 0               ? random()
                                            : i % 4 == 0 && random() % 2 == 0 ? random() % 9
                                                                              : 0);
            }
            const Record record{static_cast<Kind>(random() % 22), static_cast<std::uint32_t>(random() % 3),
                                time, body};
            decoder.decode(record);
            history.push(record);
        }
        const RecordNumber first = history.startOfLast(500);
        history.forgetBefore(first);
        QVERIFY(history.excerpt({first, history.end() - 100}).build()->eventCount() > 100);
        decoder.finish();
        const Recording& recording = builder.store().current();
        QVERIFY(recording.eventCount() > 1000);
        QVERIFY(summaryJson(recording).find("with an impossible time or size") != std::string::npos);
    }
};

QTEST_APPLESS_MAIN(RingTest)
#include "ring_test.moc"
