// What is carried from one OOM to the next must equal what is worked out afresh for each.
#include <QtTest/qtest.h>

#include <random>

#include "core/analysis/findings/diagnosis.h"
#include "core/analysis/memory/running_cache.h"
#include "core/analysis/memory/segment_map.h"
#include "tests/support/scripted_job.h"

using namespace vramscope;
using namespace vramscope::testing;

namespace {

/// Segments, expandable pages and blocks come and go at random in 100 MiB. Some blocks straddle
/// segments or lie in none, some wait for another stream, and now and then a baseline replaces everything.
RecordingPtr randomCache(unsigned seed) {
    constexpr std::uint64_t kSlots = 24, kSlotBytes = 4 * kMiB;
    RecordingBuilder builder;
    builder.startCudaEmpty();
    builder.start();
    std::mt19937 random(seed);
    MemoryLedger& ledger = builder.memory(cuda(0));
    Symbols& symbols = builder.symbols();
    std::array<std::optional<MemoryAction>, kSlots> releases;
    std::map<std::uint64_t, MemoryAction> nextOfBlock;
    for (Timestamp time = 1; time < 3000; ++time) {
        const std::uint64_t slot = random() % kSlots;
        MemoryEvent event{.time = time, .address = (slot + 1) * kSlotBytes, .stream = slot / 12};
        event.stack = symbols.stack(
            {{}, symbols.string("train.py"), symbols.string("main"), 1 + static_cast<int>(random() % 9)});
        if (random() % 700 == 0) {
            ledger.markBaselinePoint(time);
            ledger.endBaseline(time, true);
            releases = {};
            nextOfBlock.clear();
            continue;
        }
        if (random() % 6 == 0) {
            const bool maps = random() % 3 != 0;
            event.size = maps || random() % 2 == 0 ? kSlotBytes : 2 * kMiB;
            event.action =
                releases[slot].value_or(maps ? MemoryAction::SegmentMap : MemoryAction::SegmentAlloc);
            if (releases[slot]) event.size = kSlotBytes;
            releases[slot] =
                releases[slot] ? std::nullopt
                               : std::optional(maps ? MemoryAction::SegmentUnmap : MemoryAction::SegmentFree);
        } else if (event.address += random() % 3 * kMiB; !nextOfBlock.contains(event.address)) {
            event.size = static_cast<std::int64_t>(1 + random() % 5) * kMiB / 2;
            nextOfBlock[event.address] = random() % 5 == 0 ? MemoryAction::FreeRequested : MemoryAction::Free;
        } else {
            event.action = nextOfBlock.extract(event.address).mapped();
            if (event.action == MemoryAction::FreeRequested)
                nextOfBlock[event.address] = MemoryAction::FreeCompleted;
        }
        ledger.apply(event);
    }
    return builder.store().snapshot();
}

/// Calls `check` with moments that lie from 0 to 40 events apart.
void atRandomMoments(const SpaceMemory& memory, const std::function<void(std::size_t)>& check) {
    std::mt19937 random(1);
    for (std::size_t moment = 0; moment <= memory.events.size() && !QTest::currentTestFailed();
         moment += random() % 4 == 0 ? random() % 41 : random() % 3)
        check(moment);
}

auto figuresOf(const std::vector<Holder>& holders, const SpaceMemory& memory) {
    std::vector<std::array<std::int64_t, 4>> figures;
    for (const Holder& holder : holders) {
        const Site* site = std::get_if<Site>(&holder.group);
        figures.push_back({site != nullptr ? site->line : 0, holder.bytes, holder.blocks,
                           holder.largest ? memory.events[holder.largest].size : 0});
    }
    return figures;
}

} // namespace

class ManyOomsTest : public QObject {
    Q_OBJECT

private slots:
    void theRunningHoldersAreThoseOfEachMoment() {
        const RecordingPtr recording = randomCache(1);
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        BlockGrouper sites(*recording, memory, GroupBy::Site);
        RunningHolders running(sites);
        std::size_t most = 0;
        atRandomMoments(memory, [&](std::size_t moment) {
            const std::vector<Holder> all = running.largestAt(moment, SIZE_MAX);
            std::vector<Holder> expected = holdersAt(sites, moment);
            QCOMPARE(figuresOf(all, memory), figuresOf(expected, memory));
            QVERIFY(std::ranges::equal(all, expected, {}, &Holder::largest, &Holder::largest));
            expected.resize(std::min<std::size_t>(2, expected.size()));
            QCOMPARE(figuresOf(running.largestAt(moment, 2), memory), figuresOf(expected, memory));
            most = std::max(most, all.size());
        });
        QVERIFY(most >= 9);
    }

    void theRunningCacheIsThatOfTheSegmentMap() {
        for (const unsigned seed : {1, 2, 3}) {
            const RecordingPtr recording = randomCache(seed);
            const SpaceMemory& memory = recording->memory.at(cuda(0));
            BlockGrouper sites(*recording, memory, GroupBy::Site);
            RunningRoom room(memory);
            RunningPins pins(sites);
            std::size_t pinsSeen = 0;
            atRandomMoments(memory, [&](std::size_t moment) {
                const std::vector<GroupRoom> found = room.at(moment);
                const SegmentMap map = segmentMapAt(memory, moment);
                QCOMPARE(found.size(), map.groups.size());
                std::vector<MemoryEventId> pinning;
                for (std::size_t i = 0; i < found.size(); ++i) {
                    const SegmentGroup& group = map.groups[i];
                    std::int64_t idle = 0;
                    for (const Segment& segment : group.segments) {
                        if (segment.blocks.empty() && !segment.isExpandable()) idle += segment.row.size;
                        if (2 * segment.usedBytes() > segment.row.size) continue;
                        for (const Segment::Block& block : segment.blocks) pinning.push_back(block.origin);
                    }
                    QCOMPARE(std::tie(found[i].stream, found[i].isSmall, found[i].free, found[i].largestHole,
                                      found[i].idle),
                             std::tie(group.stream, group.isSmall, group.free, group.largestHole,
                                      std::as_const(idle)));
                }
                const auto foundPins = figuresOf(pins.at(moment).largest(SIZE_MAX), memory);
                QCOMPARE(foundPins, figuresOf(holdersOf(sites, pinning), memory));
                pinsSeen += pinning.size();
            });
            QVERIFY(pinsSeen > 1000);
        }
    }

    // To go through all the segments again for each of these would take minutes.
    void eachOfVeryManyOomsHasItsOwnFigures() {
        constexpr std::int64_t kOoms = 40'000, kSegment = 12 * kMiB, kBlock = 2 * kMiB;
        ScriptedJob job;
        for (std::int64_t i = 0; i < kOoms; ++i) {
            job.at(3).place(job.reserve(kSegment), kBlock);
            job.at(9).runOutOfMemory(kSegment, kMiB);
        }
        const RecordingPtr recording = job.finish();
        const Diagnosis diagnosis = diagnose(*recording);
        for (std::int64_t count = 2; count <= kOoms; ++count) {
            const Oom& oom = std::get<Oom>(diagnosis.findings.at(count - 1));
            QCOMPARE(oom.cause, OomCause::Fragmentation);
            QCOMPARE(oom.holes, count * (kSegment - kBlock));
            QCOMPARE(oom.largestHole, kSegment - kBlock);
            QCOMPARE(oom.pinningBlocks, count);
            QCOMPARE(oom.holders.at(0).bytes, count * kBlock);
        }
    }
};

QTEST_APPLESS_MAIN(ManyOomsTest)
#include "many_ooms_test.moc"
