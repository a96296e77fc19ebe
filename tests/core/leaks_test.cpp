#include <QtTest/qtest.h>

#include <deque>

#include "core/analysis/memory/leaks.h"
#include "core/analysis/memory/search.h"
#include "core/present/findings/verdict.h"
#include "core/present/tables/memory_tables.h"
#include "tests/support/scripted_job.h"

using namespace vramscope;
using namespace vramscope::testing;

namespace {

using Blocks = std::deque<ScriptedJob::Address>;

/// What a healthy step does: it makes a batch, and frees it.
void work(ScriptedJob& job, std::int64_t batch = 64 * kMiB) {
    job.free(job.at(5).allocate(batch));
}

std::vector<Leak> leaksOf(ScriptedJob& job) {
    const RecordingPtr recording = job.finish();
    return findLeaks(*recording, recording->memory.at(cuda(0)));
}

/// The leaks of a healthy job that also runs `body` at line 9 in each step.
std::vector<Leak> leaksIn(int steps, const std::function<void(ScriptedJob&, int)>& body) {
    ScriptedJob job;
    job.steps(steps, [&](int step) {
        work(job);
        body(job.at(9), step);
    });
    return leaksOf(job);
}

void keepOne(ScriptedJob& job, int) {
    job.allocate(3 * kMiB);
}

void dropOldest(ScriptedJob& job, Blocks& blocks, std::size_t kept) {
    for (; blocks.size() > kept; blocks.pop_front()) job.free(blocks.front());
}

} // namespace

class LeaksTest : public QObject {
    Q_OBJECT

private slots:
    void findsASteadyLeakAndItsRate() {
        const std::vector<Leak> leaks = leaksIn(10, keepOne);
        QCOMPARE(leaks.size(), 1U);
        QCOMPARE(leaks[0].site.line, 9);
        QCOMPARE(leaks[0].bytesPerStep, 3 * kMiB);
        QCOMPARE(leaks[0].bytes, 30 * kMiB);
        QVERIFY(leaks[0].isPerStep && !leaks[0].regrows);
    }

    void needsFiveStepsOfGrowth() {
        QVERIFY(leaksIn(5, keepOne).empty());
        QCOMPARE(leaksIn(6, keepOne).size(), 1U);
    }

    void averagesALeakThatGrowsNowAndThen() {
        const auto leaks = leaksIn(31, [](ScriptedJob& job, int step) {
            if (step % 3 == 0) job.allocate(3 * kMiB);
        });
        QCOMPARE(leaks.size(), 1U);
        QCOMPARE(leaks[0].bytesPerStep, kMiB);
    }

    void findsASmallLeakUnderUnevenBatchesAndPutsTheFastestFirst() {
        const auto leaks = leaksIn(12, [](ScriptedJob& job, int step) {
            job.allocate(512);
            job.at(10).allocate(1024);
            work(job, (1 + step * 7 % 5) * 100 * kMiB);
        });
        QCOMPARE(leaks.size(), 2U);
        QCOMPARE(leaks[0].bytesPerStep, 1024);
        QCOMPARE(leaks[1].bytesPerStep, 512);
    }

    void ignoresWarmUp() {
        for (const int steps : {12, 30}) {
            QVERIFY(leaksIn(steps, [](ScriptedJob& job, int step) {
                        if (step < 10) job.allocate(kMiB);
                    }).empty());
        }
    }

    void ignoresABoundedCache() {
        Blocks cache;
        QVERIFY(leaksIn(20, [&](ScriptedJob& job, int) {
                    cache.push_back(job.allocate(kMiB));
                    dropOldest(job, cache, 12);
                }).empty());
    }

    void ignoresACacheThatFillsEverMoreSlowly() {
        QVERIFY(leaksIn(40, [](ScriptedJob& job, int step) {
                    if (step < 8 || step == 12 || step == 17 || step == 25 || step == 36) job.allocate(kMiB);
                }).empty());
    }

    void ignoresAFullCacheAfterALateStart() {
        for (const bool evicts : {true, false}) {
            ScriptedJob job(ScriptedJob::Start::Late);
            Blocks cache;
            while (cache.size() < 20) cache.push_back(job.allocate(kMiB));
            job.startRecording();
            job.steps(12, [&](int) {
                cache.push_back(job.at(9).allocate(kMiB));
                if (evicts) dropOldest(job, cache, 20);
            });
            const std::vector<Leak> leaks = leaksOf(job);
            QCOMPARE(leaks.size(), evicts ? 0U : 1U);
            QVERIFY(evicts || leaks[0].olderBytes == 20 * kMiB);
        }
    }

    void ignoresLazyOptimizerState() {
        const auto leaksFrom = [](const char* file) {
            return leaksIn(12, [file](ScriptedJob& job, int) { job.at(9, file).allocate(kMiB); }).size();
        };
        QCOMPARE(leaksFrom("/env/site-packages/torch/optim/adam.py"), 0U);
        QCOMPARE(leaksFrom("/job/optim/adam.py"), 1U);
    }

    void tellsATensorThatRegrowsFromGrowingBatches() {
        for (const bool batchesGrow : {false, true}) {
            Blocks tensor;
            const auto leaks = leaksIn(12, [&](ScriptedJob& job, int step) {
                tensor.push_back(job.allocate((step + 1) * kMiB));
                dropOldest(job, tensor, 1);
                if (batchesGrow) work(job, (step + 1) * 8 * kMiB);
            });
            QCOMPARE(leaks.size(), batchesGrow ? 0U : 1U);
            if (batchesGrow) continue;
            QVERIFY(leaks[0].regrows);
            QCOMPARE(leaks[0].bytesPerStep, kMiB);
            QCOMPARE(leaks[0].bytes, 12 * kMiB);
        }
    }

    void findsALeakUnderAListThatIsClearedNowAndThen() {
        for (const bool losesOne : {false, true}) {
            Blocks list;
            const auto leaks = leaksIn(85, [&](ScriptedJob& job, int step) {
                if (step % 10 == 0 && step > 0) {
                    if (losesOne) list.pop_back();
                    dropOldest(job, list, 0);
                }
                list.push_back(job.allocate(10 * kMiB));
            });
            QCOMPARE(leaks.size(), losesOne ? 1U : 0U);
            QVERIFY(!losesOne || leaks[0].bytesPerStep == kMiB);
        }
    }

    void ignoresAPileThatIsBeingCleared() {
        Blocks pile;
        QVERIFY(leaksIn(30, [&](ScriptedJob& job, int step) {
                    if (step % 3 == 0) pile.push_back(job.allocate(kMiB));
                    if (step == 29) dropOldest(job, pile, 5);
                }).empty());
    }

    void findsTheLoopOfAJobWithoutSteps() {
        const auto leaksAfter = [](int rounds, bool letsGo) {
            ScriptedJob job;
            Blocks results;
            for (int round = 0; round < rounds; ++round) {
                work(job);
                results.push_back(job.at(9).allocate(kMiB));
            }
            if (letsGo) dropOldest(job, results, 0);
            job.at(20).allocate(kMiB);
            return leaksOf(job);
        };
        const std::vector<Leak> leaks = leaksAfter(20, false);
        QCOMPARE(leaks.size(), 1U);
        QCOMPARE(leaks[0].bytesPerStep, kMiB);
        QVERIFY(!leaks[0].isPerStep);
        QVERIFY(leaksAfter(8, false).empty()); // As steps, these would be enough.
        QVERIFY(leaksAfter(20, true).empty());
    }

    void needsFewerStepsBeforeAnOom() {
        ScriptedJob job;
        job.steps(4, [&](int) { job.at(9).allocate(200 * kMiB); });
        job.runOutOfMemory(200 * kMiB, kMiB);
        const RecordingPtr recording = job.finish();
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        QVERIFY(findLeaks(*recording, memory).empty());
        QCOMPARE(findLeaksBefore(*recording, memory, memory.ooms[0]).size(), 1U);
    }

    void tellsApartFilesOfOneName_data() {
        QTest::addColumn<QStringList>("files");
        QTest::addColumn<QStringList>("labels");
        QTest::newRow("siblings") << QStringList{"/job/text/model.py", "/job/image/model.py"}
                                  << QStringList{"text/model.py", "image/model.py"};
        QTest::newRow("cousins") << QStringList{"/job/a/nn/model.py", "/job/b/nn/model.py"}
                                 << QStringList{"a/nn/model.py", "b/nn/model.py"};
        QTest::newRow("a bare name") << QStringList{"model.py", "/job/lib/model.py"}
                                     << QStringList{"model.py", "lib/model.py"};
        QTest::newRow("one ends the other")
            << QStringList{"nn/model.py", "old/nn/model.py"} << QStringList{"nn/model.py", "old/nn/model.py"};
    }

    void tellsApartFilesOfOneName() {
        QFETCH(QStringList, files);
        QFETCH(QStringList, labels);
        ScriptedJob job;
        job.steps(10, [&](int) {
            for (int i = 0; i < 2; ++i) job.at(9, files[i].toStdString(), "forward").allocate((2 - i) * kMiB);
        });
        const RecordingPtr recording = job.finish();
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        const std::vector<Leak> leaks = findLeaks(*recording, memory);
        QCOMPARE(leaks.size(), 2U);
        const Verdicts verdicts = verdictsOn(*recording);
        for (int i = 0; i < 2; ++i) {
            QCOMPARE(leaks[i].site.file, files[i].toStdString());
            QCOMPARE(QString::fromStdString(verdicts.findings.at(i).message).section(" keeps", 0, 0),
                     labels[i] + ":9 forward");
            for (const auto make : {aliveTable, siteTable}) {
                const Table table = make(*recording, {recording->range});
                QCOMPARE(QString::fromStdString(table.names[table.rows.at(i).name].shown),
                         labels[i] + ":9 forward");
            }
            Search search(*recording, queryFor(*recording, leaks[i].site));
            QVERIFY(search.matches(memory.events[leaks[i].example]));
            QVERIFY(!search.matches(memory.events[leaks[1 - i].example]));
        }
    }
};

QTEST_APPLESS_MAIN(LeaksTest)
#include "leaks_test.moc"
