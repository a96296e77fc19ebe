#include <QtTest/qtest.h>

#include <QTemporaryDir>
#include <random>

#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/search.h"
#include "core/analysis/memory/segment_map.h"
#include "core/analysis/memory/sites.h"
#include "core/analysis/query/source_lines.h"
#include "core/base/file.h"
#include "core/folder/contents.h"
#include "core/present/views/block_picture.h"
#include "core/present/views/flame.h"
#include "core/present/words/labels.h"
#include "tests/support/sample_recording.h"

using namespace vramscope;

namespace {

constexpr std::int64_t kMiB = 1 << 20;

/// One event a nanosecond. Blocks of 1 to 4 units come and go at random.
RecordingPtr randomBlocks(int events, std::int64_t unit, int lines = 0) {
    RecordingBuilder builder;
    builder.start();
    std::mt19937 random(6);
    std::vector<StackId> stacks(lines);
    for (int line = 0; line < lines; ++line)
        stacks[line] = builder.symbols().stack(
            {{}, builder.symbols().string("job.py"), builder.symbols().string("f"), line + 1});
    std::vector<std::uint64_t> alive;
    for (int time = 0; time < events; ++time) {
        if (random() % 5 < 2 && !alive.empty()) {
            std::swap(alive[random() % alive.size()], alive.back());
            builder.memory(cuda(0)).apply(
                {.time = time, .address = alive.back(), .action = MemoryAction::Free});
            alive.pop_back();
        } else {
            alive.push_back(static_cast<std::uint64_t>(time + 1) << 20);
            builder.memory(cuda(0)).apply({.time = time,
                                           .address = alive.back(),
                                           .size = unit * static_cast<std::int64_t>(1 + random() % 4),
                                           .stack = lines > 0 ? stacks[random() % lines] : StackId()});
        }
    }
    builder.store().extendTo(events);
    return builder.store().snapshot();
}

RecordingPtr smallSnapshot() {
    return openRecording(VRAMSCOPE_SOURCE "/tests/fuzz/seeds/pickle/snapshot.pickle");
}

} // namespace

class MemoryTest : public QObject {
    Q_OBJECT

private slots:
    void eachSitesTotalsAreThoseOfItsBlocks() {
        // With few blocks a site, some are in only one half of the events. With many, a thread takes a half.
        for (const auto& [events, lines] : {std::pair(600, 150), std::pair(210'000, 40)}) {
            const RecordingPtr recording = randomBlocks(events, 512, lines);
            const SpaceMemory& memory = recording->memory.at(cuda(0));
            const std::size_t peak = peakMomentIn(memory, recording->range);
            std::map<int, std::array<std::int64_t, 4>> sums;
            std::map<int, std::tuple<bool, std::int64_t, std::int64_t>> largest; // The earliest of equals.
            for (std::size_t i = 0; i < memory.events.size(); ++i) {
                const MemoryEvent event = memory.events[i];
                if (event.action != MemoryAction::Alloc) continue;
                const bool isAtPeak = i < peak && memory.endIndexOf(i) >= peak;
                const int line = recording->stacks[event.stack].line;
                auto& [allocations, allocated, atPeak, atEnd] = sums[line];
                ++allocations;
                allocated += event.size;
                atPeak += isAtPeak ? event.size : 0;
                atEnd += memory.endOf(MemoryEventId(i)) ? 0 : event.size;
                largest[line] = std::max(largest[line], {isAtPeak, event.size, -event.time});
            }
            const std::vector<SiteTotals> rows = siteTotals(*recording, cuda(0), recording->range);
            QCOMPARE(rows.size(), sums.size());
            for (const SiteTotals& row : rows) {
                const int line = std::get<Site>(row.group).line;
                QVERIFY((sums.at(line) == std::array{row.allocations, row.allocated, row.atPeak, row.atEnd}));
                QCOMPARE(memory.events[row.largest].time, -std::get<2>(largest.at(line)));
            }
        }
    }

    void whatIsAliveAddsUpToTheCurveAtEveryMoment() {
        const RecordingPtr recording = randomBlocks(3000, 512);
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        for (std::size_t moment = 1; moment <= memory.events.size(); ++moment) {
            std::int64_t bytes = 0;
            for (const MemoryEventId block : blocksAliveAt(memory, moment))
                bytes += memory.events[block].size;
            QCOMPARE(bytes, totalsAfter(memory, moment).allocated);
        }
    }

    void everyBlockIsDrawnInItsPlace() {
        constexpr int kEvents = 100'000;
        const RecordingPtr recording = randomBlocks(kEvents, 1);
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        const auto rows = static_cast<int>(memory.peak.allocated); // One for each byte.
        const BlockPicture picture = drawBlocks(*recording, memory, GroupBy::Stream,
                                                {{0, 30'000, 60'000, kEvents}, 0, double(rows), rows});
        const std::vector<MemoryEventId> atPeak = blocksAliveAt(memory, momentAt(memory, std::nullopt));
        const std::vector<BlockPicture::Run>& runs = picture.columns.back();
        QVERIFY(atPeak.size() > 15'000 && runs.size() == atPeak.size());
        int row = 0;
        for (std::size_t i = 0; i < runs.size(); ++i) {
            QVERIFY(runs[i].block == atPeak[i] && runs[i].firstRow == row);
            QCOMPARE(runs[i].endRow, row += static_cast<int>(memory.events[atPeak[i]].size));
        }
        QCOMPARE(row, rows);
    }

    void categoriesFollowFromThePhases() {
        const RecordingPtr recording = testing::sampleRecording(3);
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        BlockGrouper grouper(*recording, memory, GroupBy::Category);
        std::map<std::string, std::int64_t> bytes;
        for (const Holder& holder : holdersAt(grouper, momentAt(memory, std::nullopt)))
            bytes[groupLabel(*recording, holder.group)] = holder.bytes;
        QVERIFY(bytes == (decltype(bytes){{"activation", 4096}, {"temporary", 512}, {"unknown", 1024}}));
        BlockGrouper modules(*recording, memory, GroupBy::Module);
        QCOMPARE(groupLabel(*recording, holdersAt(modules, momentAt(memory, std::nullopt))[0].group), "head");
    }

    void theFlameGraphFoldsLibraryFrames() {
        const RecordingPtr recording = smallSnapshot();
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        const auto depthOfForward = [&](bool withLibraries) {
            const std::vector<FlameNode> nodes =
                flameAt(*recording, memory, momentAt(memory, std::nullopt), withLibraries);
            const auto node = std::find_if(nodes.begin(), nodes.end(), [](const FlameNode& each) {
                return each.label == "train.py:12 forward";
            });
            return nodes[0].bytes == memory.peak.allocated && node != nodes.end() &&
                           node->bytes == 3 * kMiB + 512
                       ? node->depth
                       : -1;
        };
        QCOMPARE(depthOfForward(false), 2);
        QCOMPARE(depthOfForward(true), 3);
    }

    void theSegmentMapShowsHolesPinsPoolsAndPendingBlocks() {
        const RecordingPtr recording = smallSnapshot();
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        const SegmentMap atPeak = segmentMapAt(memory, momentAt(memory, std::nullopt));
        QCOMPARE(atPeak.reserved, 22 * kMiB);
        QCOMPARE(atPeak.largestHole, 17 * kMiB - 512);
        QCOMPARE(atPeak.pinned, atPeak.largestHole);
        const SegmentMap atEnd = segmentMapAt(memory, memory.events.size());
        QCOMPARE(atEnd.groups.size(), 2U);
        QVERIFY(atEnd.groups[0].isSmall && atEnd.groups[0].segments[0].blocks[1].isPending);
        QCOMPARE(groupLabel(*recording, atEnd.groups[1]), "private pool (1, 0) · stream 0x5 · large blocks");
    }

    void searchFindsOperatorsFilesFunctionsLinesAndAddresses() {
        const RecordingPtr recording = testing::sampleRecording(3);
        const auto count = [&](const char* query) { return Search(*recording, query).all(cuda(0)).size(); };
        QCOMPARE(count("ADDMMBACK"), 3U);
        QCOMPARE(count("aten::linear"), 3U + 6U); // Its calls, and the blocks made inside them.
        QCOMPARE(count("gemm"), 3U);
        for (const char* query : {"train.py", "main", "train.py:12"}) QCOMPARE(count(query), 6U);
        QCOMPARE(count("train.py:13"), 0U);
        QCOMPARE(count("0xA010"), 3U);
    }

    void aSourceLineIsShownOnlyWhileItsFileStillFits() {
        const RecordingPtr recording = testing::sampleRecording(1);
        const QTemporaryDir folder;
        const auto lineWith = [&](const std::string& heading) {
            writeFile(folder.filePath("train.py").toStdString(),
                      heading + std::string(10, '\n') + "    if x:\n        y = f(x)\n");
            StackNode frame = recording->stacks[0];
            return sourceLineOf(*recording, frame, folder.path().toStdString());
        };
        QCOMPARE(lineWith("def main():"), "y = f(x)");
        QCOMPARE(lineWith("def other():"), "");
    }
};

QTEST_APPLESS_MAIN(MemoryTest)
#include "memory_test.moc"
