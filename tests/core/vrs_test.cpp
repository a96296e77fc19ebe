#include <QtTest/qtest.h>

#include <QTemporaryDir>
#include <random>

#include "core/base/text.h"
#include "core/folder/contents.h"
#include "core/formats/vrs/reader.h"
#include "core/formats/vrs/writer.h"
#include "core/present/words/notices.h"
#include "core/report/html.h"
#include "core/report/summary.h"
#include "core/torch/memory_state.h"
#include "tests/support/exercise.h"
#include "tests/support/sample_recording.h"
#include "tests/support/vrs_chunks.h"

using namespace vramscope;
using testing::refusalOf;
using testing::rewritten;

namespace {

RecordingPtr readBytes(const std::string& bytes) {
    return readRecording(bytes, "test.vrs");
}

} // namespace

class VrsTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;
    RecordingPtr recording_;
    std::string file_; // Written step by step, as a live capture does.

private slots:
    void initTestCase() {
        OutputFile output(folder_.filePath("live.vrs").toStdString());
        vrs::Writer writer(output);
        recording_ = testing::sampleRecording(4, [&writer](const Recording& soFar) { writer.append(soFar); });
        writer.finish(*recording_);
        output.publish();
        file_ = readFile(output.path()).value_or("");
    }

    void aStreamGivesTheSameHoweverItIsCut() {
        const std::string stream = "Welcome to node7\n" + file_;
        for (const std::size_t piece : {1, 7, 4096}) {
            Store store;
            vrs::StreamReader reader(store);
            for (std::size_t at = 0; at < stream.size(); at += piece) {
                QVERIFY(!reader.isComplete());
                reader.feed(std::string_view(stream).substr(at, piece));
            }
            QVERIFY(reader.isComplete());
            QCOMPARE(summaryJson(store.current()), summaryJson(*recording_));
        }
        Store store;
        vrs::StreamReader reader(store);
        reader.feed(file_.substr(0, file_.size() / 2) + "noise" + file_.substr(file_.size() / 2));
        QVERIFY(reader.problem().starts_with("is damaged") && store.current().eventCount() > 0);
    }

    void aFileHoldsAllOfItsRecording() {
        QCOMPARE(htmlReport(*readBytes(file_)), htmlReport(*recording_));
        const RecordingPtr large = testing::sampleRecording(20'000); // More rows than one chunk takes.
        const std::string path = folder_.filePath("large.vrs").toStdString();
        vrs::save(*large, path);
        QCOMPARE(summaryJson(*openRecording(path)), summaryJson(*large));
    }

    void aFileCutAnywhereOpensAsFarAsItGoes() {
        std::size_t events = 0;
        for (std::size_t size = 0; size < file_.size(); ++size) {
            const std::string cut = file_.substr(0, size);
            if (const std::string refusal = refusalOf(cut); !refusal.empty()) {
                QVERIFY(events == 0 && refusal.starts_with("test "));
                continue;
            }
            const RecordingPtr part = readBytes(cut);
            QVERIFY(noticeOn(*part, "file").find("unfinished") != std::string::npos);
            QVERIFY(part->eventCount() >= events);
            events = part->eventCount();
        }
        QCOMPARE(events, recording_->eventCount());
    }

    void aDamagedByteCostsOnlyItsChunk() {
        const auto countsOf = [](const Recording& r) {
            std::size_t memory = 0; // Without the rows that stand for lost frees.
            for (const auto& [space, history] : r.memory) {
                for (const MemoryEvent& event : history.events)
                    memory += event.action != MemoryAction::Vanished ? 1 : 0;
            }
            return std::map<vrs::ChunkType, std::size_t>{{vrs::kChunkOf<Slice>, r.slices.size()},
                                                         {vrs::kChunkOf<GpuWork>, r.gpuWork.size()},
                                                         {vrs::kChunkOf<MemoryEvent>, memory},
                                                         {vrs::kChunkOf<Step>, r.stepCandidates.size()},
                                                         {vrs::kChunkOf<Phase>, r.phases.size()}};
        };
        vrs::ChunkHeader header{};
        for (std::size_t start = sizeof(vrs::FileHeader); start < file_.size();
             start += sizeof header + header.storedBytes) {
            std::memcpy(&header, file_.data() + start, sizeof header);
            auto expected = countsOf(*recording_);
            if (expected.contains(header.type)) expected[header.type] -= header.rows;
            for (std::size_t at = start; at < start + sizeof header + header.storedBytes; ++at) {
                std::string damaged = file_;
                damaged[at] ^= 0x10;
                const RecordingPtr rest = readBytes(damaged);
                const std::string notice = noticeOn(*rest, "file");
                QVERIFY(countsOf(*rest) == expected);
                QVERIFY2(contains(notice, "damaged at byte " + std::to_string(start)) ||
                             header.type == vrs::ChunkType::End,
                         notice.c_str());
                QVERIFY(!notice.empty() && rest->metadata.pid == 7);
                if (at != start + sizeof header) continue;
                QVERIFY(testing::exercise(damaged));
                QVERIFY2(!expected.contains(header.type) ||
                             contains(notice, "Missing are " + std::to_string(header.rows)),
                         notice.c_str());
                if (header.type == vrs::kChunkOf<MemoryEvent>) QCOMPARE(rest->gaps.size(), 1U);
            }
        }
    }

    void aLostFreeIsNoLeak() {
        const RecordingPtr whole = testing::sampleRecording(3000);
        const std::string path = folder_.filePath("long.vrs").toStdString();
        vrs::save(*whole, path);
        const std::string bytes =
            rewritten(readFile(path).value_or(""), [](vrs::ChunkHeader& header, std::string& plain) {
                if (header.type == vrs::kChunkOf<MemoryEvent> && header.firstRow == kPageRows) plain = "?";
            });
        const RecordingPtr rest = readBytes(bytes);
        const SpaceMemory& memory = rest->memory.at(cuda(0));
        QVERIFY(contains(noticeOn(*rest, "file"), "Missing are 4,096 memory events."));
        QVERIFY(memory.events[kPageRows - 1].makesBlock());
        QCOMPARE(blocksAliveAt(memory, memory.events.size()).size(), 1U);
    }

    void nonsenseBehindAGoodChecksumIsRefusedOrHarmless() {
        std::mt19937 random(2);
        int opened = 0;
        for (int round = 0; round < testing::affordable(1500); ++round) {
            const std::string bytes = rewritten(file_, [&random](vrs::ChunkHeader&, std::string& plain) {
                if (!plain.empty() && random() % 25 == 0)
                    plain[random() % plain.size()] = static_cast<char>(random());
            });
            opened += testing::exercise(bytes) ? 1 : 0;
        }
        QVERIFY(opened > testing::affordable(500));
    }

    void aLaterMinorVersionOpens() {
        std::string later = rewritten(file_, [](vrs::ChunkHeader& header, std::string& plain) {
            if (header.type == vrs::kChunkOf<MemoryEvent>) plain += '\0'; // One more column, all zero.
        });
        later[offsetof(vrs::FileHeader, minor)] = 9;
        later.insert(sizeof(vrs::FileHeader),
                     testing::chunk({static_cast<vrs::ChunkType>(vrs::fourLetters("NEWS"))}, "anything"));
        Recording opened = *readBytes(later);
        QCOMPARE(opened.metadata.notices.extract("version").mapped().at(0).code, "vrs_newer");
        QCOMPARE(summaryJson(opened), summaryJson(*recording_));
    }

    void aLaterMajorVersionIsRefusedByName() {
        std::string later = file_;
        later[offsetof(vrs::FileHeader, major)] = 2;
        QVERIFY(refusalOf(later).find("version 2.") != std::string::npos);
    }

    void anUnfinishedSaveLeavesTheOldFile() {
        const std::string path = folder_.filePath("kept.vrs").toStdString();
        writeFile(path, "old");
        OutputFile(path).write("new");
        QCOMPARE(readFile(path), "old");
        QCOMPARE(QDir(folder_.path()).entryList({"*.part"}, QDir::Files | QDir::Hidden).size(), 0);
    }
};

QTEST_APPLESS_MAIN(VrsTest)
#include "vrs_test.moc"
