#include <QtTest/qtest.h>

#include "core/analysis/query/operator_totals.h"
#include "core/analysis/query/steps.h"
#include "core/ingest/crop.h"
#include "tests/support/sample_recording.h"

using namespace vramscope;

namespace {

MemoryEvent reported(Timestamp time, MemoryAction action, std::uint64_t address, std::int64_t size,
                     std::int64_t allocated) {
    return {.time = time,
            .address = address,
            .size = size,
            .totals = {.allocated = allocated, .reserved = 8192},
            .action = action};
}

} // namespace

class IngestTest : public QObject {
    Q_OBJECT

private slots:
    void aTensorThatIsFreedWhileTheHeapIsReadIsNotCounted() {
        RecordingBuilder builder;
        builder.start();
        MemoryLedger& ledger = builder.memory(kCpu);
        for (const std::uint64_t address : {0xA, 0xB})
            ledger.addToBaseline(
                {.address = address, .size = 100, .requested = 100, .action = MemoryAction::ExistingBlock});
        ledger.apply({.time = 1, .address = 0xA, .action = MemoryAction::Free});
        ledger.endBaseline(2, false);
        QCOMPARE(builder.store().current().memory.at(kCpu).events.back().totals.allocated, 100);
    }

    void changesDuringABaselineAreAppliedAfterIt() {
        RecordingBuilder builder;
        builder.start();
        MemoryLedger& ledger = builder.memory(cuda(0));
        ledger.apply(reported(1, MemoryAction::Alloc, 0xA, 512, 1536));
        const SpaceMemory& memory = builder.store().current().memory.at(cuda(0));
        QCOMPARE(memory.events.back().totals.active, kUnknown);

        ledger.markBaselinePoint(2);
        ledger.apply(reported(3, MemoryAction::FreeRequested, 0xB, 1024, 512));
        ledger.addToBaseline({.size = 8192, .action = MemoryAction::ExistingSegment});
        ledger.addToBaseline(
            {.address = 0xA, .size = 512, .requested = 500, .action = MemoryAction::ExistingBlock});
        ledger.addToBaseline(
            {.address = 0xB, .size = 1024, .requested = 1000, .action = MemoryAction::ExistingBlock});
        ledger.endBaseline(9, true);
        QVERIFY(memory.totalsAt(2) == (MemoryTotals{1536, 1536, 8192, 1500}));
        QVERIFY(memory.totalsAt(3) == (MemoryTotals{512, 1536, 8192, 500}));
        ledger.apply({.time = 10, .address = 0xB, .action = MemoryAction::FreeCompleted});
        QCOMPARE(memory.totalsAt(10).active, 512);
    }

    void aBlockFreedInAGapVanishesAtTheNextBaseline() {
        RecordingBuilder builder;
        builder.start();
        MemoryLedger& ledger = builder.memory(kCpu);
        ledger.apply({.time = 1, .address = 0xA, .size = 100});
        builder.addGap({{2, 3}, 50});
        ledger.apply({.time = 4, .address = 0xB, .size = 7});
        ledger.endBaseline(5, false);
        const SpaceMemory& memory = builder.store().current().memory.at(kCpu);
        QCOMPARE(memory.totalsAt(5).allocated, 7);
        QVERIFY(memory.events[memory.endOf(MemoryEventId(0))].action == MemoryAction::Vanished);
    }

    void retriesCountFromTheAttachAndSurviveAReset() {
        RecordingBuilder builder;
        builder.start();
        for (const std::int64_t count : {40, 42, 1}) builder.memory(cuda(0)).setRetryCount(0, count);
        QCOMPARE(builder.store().current().memory.at(cuda(0)).retries, 3);
    }

    void unmappingCutsSegments() {
        SegmentSet segments;
        segments.apply({.address = 100, .size = 50, .action = MemoryAction::SegmentMap});
        segments.apply({.address = 150, .size = 50, .action = MemoryAction::SegmentMap});
        segments.apply({.address = 120, .size = 60, .action = MemoryAction::SegmentUnmap});
        QCOMPARE(segments.pieces().size(), 2U);
        QCOMPARE(segments.pieces().at(100).size, 20);
        QCOMPARE(segments.pieces().at(180).size, 20);
    }

    void aCaptureThatStartsInsideOperatorsIgnoresTheirEnds() {
        RecordingBuilder builder;
        CallTracker& calls = builder.calls();
        calls.endOperator(1, 0xF, 1);
        calls.beginOperator({.time = 2, .thread = 1, .cookie = 0xA});
        calls.endOperator(1, 0xE, 3);
        QVERIFY(calls.currentOperator(1));
        calls.endOperator(2, 0xA, 4);
        QVERIFY(builder.store().current().rangeOf(SliceId(0)) == (TimeRange{2, 4}));
    }

    void aStepWithAGapIsNotWhole() {
        RecordingBuilder builder;
        CallTracker& calls = builder.calls();
        for (const Timestamp time : {10, 20, 90, 100, 110}) {
            if (time == 90) builder.addGap({{25, 85}, 1000});
            calls.beginRange({.time = time - 1, .name = builder.symbols().string("Optimizer.step#SGD.step")});
            calls.endRange(0, time);
        }
        QVERIFY(firstWholeSteps(builder.store().current(), 2) == (TimeRange{90, 110}));
    }

    void aCropStartsFromTheTrueState() {
        const RecordingPtr whole = testing::sampleRecording(5);
        const RecordingPtr middle = crop(*whole, {1250, 3900});
        const SpaceMemory& memory = middle->memory.at(cuda(0));
        for (const Timestamp time : {0, 100, 350, 2650})
            QVERIFY(memory.totalsAt(time) == whole->memory.at(cuda(0)).totalsAt(time + 1250));
        std::int64_t existing = 0;
        for (const MemoryEvent& event : memory.events) {
            existing += event.action == MemoryAction::ExistingBlock ? event.size : 0;
            if (event.endsBlock()) QCOMPARE(memory.events[event.origin].address, event.address);
        }
        QCOMPARE(existing, 1024 + 4096 + 512);
        QCOMPARE(middle->steps().size(), 2U);
        QCOMPARE(operatorTotals(*middle, {middle->range})[0].cost.selfDevice, 2 * 250);
    }
};

QTEST_APPLESS_MAIN(IngestTest)
#include "ingest_test.moc"
