#include <QtTest/qtest.h>

#include <QTemporaryDir>
#include <random>

#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/search.h"
#include "core/analysis/memory/segment_map.h"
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
RecordingPtr randomBlocks(int events, std::int64_t unit) {
    RecordingBuilder builder;
    builder.start();
    std::mt19937 random(6);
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
                                           .size = unit * static_cast<std::int64_t>(1 + random() % 4)});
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
