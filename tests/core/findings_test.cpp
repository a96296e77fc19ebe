#include <QtTest/qtest.h>

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "core/base/text.h"
#include "core/ingest/merge.h"
#include "core/present/findings/verdict.h"
#include "core/torch/frameworks.h"
#include "resources/embedded.h"
#include "tests/support/findings.h"

using namespace vramscope;
using namespace vramscope::testing;

namespace {

/// The OOM of a request at line 99, after `script`. The sizes are in MiB.
Oom oomAfter(const Script& script, int request, int freeOnDevice = 60) {
    return all<Oom>([&](ScriptedJob& job) {
               script(job);
               job.at(99).runOutOfMemory(request * kMiB, freeOnDevice * kMiB);
           })
        .at(0);
}

Script holding(int mebibytes) {
    return [mebibytes](ScriptedJob& job) { job.at(1).allocate(mebibytes * kMiB); };
}

Script leaking(int steps, int mebibytes) {
    return [=](ScriptedJob& job) { job.steps(steps, [&](int) { job.at(9).allocate(mebibytes * kMiB); }); };
}

std::vector<std::string_view> kindsIn(const Recording& recording) {
    std::vector<std::string_view> kinds;
    for (const Verdict& verdict : verdictsOn(recording).findings) kinds.push_back(verdict.kind);
    return kinds;
}

bool hasOnlyLimit(const RecordingPtr& recording, Limit::Kind kind, std::optional<Lack> lack = {}) {
    const std::vector<Limit> limits = diagnose(*recording).limits;
    return limits.size() == 1 && limits[0].kind == kind && limits[0].lack == lack;
}

} // namespace

class FindingsTest : public QObject {
    Q_OBJECT

private slots:
    void repeatedOomsAreOneVerdictWithACount() {
        const Verdicts verdicts = verdictsOn(*record([](ScriptedJob& job) {
            holding(900)(job);
            for (int i = 0; i < 7; ++i) job.at(99).runOutOfMemory((200 + i) * kMiB, 60 * kMiB);
        }));
        QCOMPARE(verdicts.troubles(), 1U);
        QCOMPARE(verdicts.findings[0].heading(), "Out of memory: not enough room (7 times)");
        QCOMPARE(std::ranges::count(verdicts.withRepeats(), "oom", &Verdict::kind), 7);
    }

    void aServersKvCacheIsACategoryWithItsOwnSetting() {
        const Verdict oom =
            verdictsOn(*record([](ScriptedJob& job) {
                job.at(9, "/site-packages/vllm/v1/worker/gpu_model_runner.py", "_allocate_kv_cache_tensors")
                    .allocate(800 * kMiB);
                job.at(1).allocate(100 * kMiB);
                job.runOutOfMemory(200 * kMiB, 60 * kMiB);
            })).findings.at(0);
        QVERIFY2(oom.remedy.starts_with("The KV cache takes 800 MiB.") &&
                     contains(oom.remedy, "gpu_memory_utilization"),
                 oom.remedy.c_str());
    }

    void eachFrameworksTopicsAreThoseOfPyTorch() {
        const QJsonArray frameworks =
            QJsonDocument::fromJson(QByteArray::fromStdString(std::string(frameworksJson())))["frameworks"]
                .toArray();
        const Remedies ofPyTorch(*record([](ScriptedJob&) {}));
        QVERIFY(frameworks.size() > 1);
        for (const auto& framework : frameworks) {
            for (const QString& topic : framework.toObject()["remedies"].toObject().keys())
                QVERIFY2(!ofPyTorch.on(topic.toStdString()).empty(), qPrintable(topic));
        }
    }

    void aJobThatHasDiedHasNoStepsLeft() {
        const auto stepsLeft = [](const Script& ending) {
            return all<LeakingSite>([&](ScriptedJob& job) {
                       job.steps(10, [&](int) { job.at(12).allocate(2 * kMiB); });
                       ending(job);
                   })
                .at(0)
                .stepsLeft;
        };
        const Script runsOut = [](ScriptedJob& job) { job.at(99).runOutOfMemory(5000 * kMiB, 900 * kMiB); };
        QVERIFY(stepsLeft([](ScriptedJob&) {}));
        QVERIFY(!stepsLeft([](ScriptedJob& job) { job.metadata().jobHasEnded = true; }));
        QVERIFY(!stepsLeft(runsOut));
        QVERIFY(stepsLeft([&](ScriptedJob& job) {
            runsOut(job);
            job.steps(2, [&](int) { job.at(12).allocate(2 * kMiB); });
        }));
    }

    void noTroubleIsSaidOnlyOfWhatWasExamined() {
        const auto allClear = [](int steps, bool hasOperators) {
            return verdictsOn(*record([=](ScriptedJob& job) {
                       job.in(kCpu).steps(steps, [&](int) {
                           job.free(job.at(1).allocate(kMiB));
                           if (hasOperators) job.call("aten::mm", 100);
                       });
                   }))
                .allClear;
        };
        QCOMPARE(allClear(10, true), "No OOM, leak or other trouble was found.");
        QCOMPARE(allClear(10, false), "No OOM or leak was found. The recording cannot show lost time.");
        QCOMPARE(allClear(2, true), "No OOM or stall was found. The recording cannot show leaks.");
    }

    void manyStreamsCachesAreTroubleAndTwoAreNot() {
        const auto withStreams = [](int count) {
            return record([count](ScriptedJob& job) {
                job.steps(12,
                          [&](int step) { job.free(job.onStream(step % count).at(1).allocate(64 * kMiB)); });
            });
        };
        QVERIFY(allIn<StreamCaches>(*withStreams(2)).empty());
        const StreamCaches caches = allIn<StreamCaches>(*withStreams(10)).at(0);
        QCOMPARE(std::pair(caches.streams, caches.spare), std::pair(10L, 8 * (64 * kMiB)));
        QVERIFY(allIn<IdleReserve>(*withStreams(10)).empty());
    }

    void aCacheThatIsEmptiedInMostStepsChurns() {
        const auto emptyingEvery = [](int steps) {
            return all<AllocatorChurn>([steps](ScriptedJob& job) {
                job.steps(24, [&](int step) {
                    job.free(job.at(1).allocate(64 * kMiB));
                    if (step % steps == 0) job.at(7).emptyCache();
                });
            });
        };
        QVERIFY(emptyingEvery(6).empty());
        const AllocatorChurn churn = emptyingEvery(1).at(0);
        QCOMPARE(std::pair(churn.bytesPerRound, churn.site.value().line), std::pair(64 * kMiB, 7));
    }

    void blamesAFullDevice() {
        const Oom oom = oomAfter(holding(900), 200);
        QCOMPARE(oom.cause, OomCause::Capacity);
        QCOMPARE(oom.requester.line, 99);
        QCOMPARE(oom.limit, 960 * kMiB);
        QCOMPARE(oom.outside, 40 * kMiB);
        QCOMPARE(oom.holders.at(0).bytes, 900 * kMiB);
        QVERIFY(!oom.isCapped && !oom.exceedsDevice);
        QVERIFY(oomAfter(holding(900), 1002).exceedsDevice);
        QVERIFY(oomAfter(holding(400), 200, 560).isCapped);
    }

    void blamesFragmentationIfTheHolesAddUp() {
        const Script pinned = [](ScriptedJob& job) {
            const auto segment = job.at(1).allocate(900 * kMiB);
            job.free(segment);
            job.place(segment, 440 * kMiB);
            job.at(2).place(segment + 440 * kMiB, 20 * kMiB);
            job.free(segment);
        };
        const Oom oom = oomAfter(pinned, 500);
        QCOMPARE(oom.cause, OomCause::Fragmentation);
        QCOMPARE(oom.holes, 880 * kMiB);
        QCOMPARE(oom.largestHole, 440 * kMiB);
        QCOMPARE(oom.site->line, 2);
        QCOMPARE(oom.advice.kind, SettingAdvice::Kind::Helps);
        QCOMPARE(oomAfter(pinned, 940).cause, OomCause::Fragmentation);
        QCOMPARE(oomAfter(pinned, 942).cause, OomCause::Capacity);
    }

    void doesNotBlameTheHolesThatAnyFullDeviceHas() {
        const auto withHole = [](int hole) -> Script {
            return [hole](ScriptedJob& job) { job.place(job.reserve(900 * kMiB), (900 - hole) * kMiB); };
        };
        QCOMPARE(oomAfter(withHole(28), 70).cause, OomCause::Capacity);
        QCOMPARE(oomAfter(withHole(32), 70).cause, OomCause::Fragmentation);
    }

    void blamesAPrivatePool() {
        const Script graph = [](ScriptedJob& job) {
            job.free(job.inPool(1).allocate(600 * kMiB));
            job.inPool(0).allocate(300 * kMiB);
        };
        const Oom oom = oomAfter(graph, 200);
        QCOMPARE(oom.cause, OomCause::PrivatePool);
        QCOMPARE(oom.pooled, 600 * kMiB);
        QCOMPARE(oom.holes, 0);
        QCOMPARE(oom.fullestPool, 1);
        QCOMPARE(oomAfter(graph, 662).cause, OomCause::Capacity);
    }

    void blamesMemoryOutsideTorchBeyondAUsualContext() {
        const Oom oom = oomAfter(holding(760), 200);
        QCOMPARE(oom.cause, OomCause::OutsideTorch);
        QCOMPARE(oom.outside, 180 * kMiB);
        QCOMPARE(oomAfter(holding(780), 200).cause, OomCause::Capacity);
    }

    void blamesALeakThatIsLargeEnough() {
        const Oom oom = oomAfter(leaking(9, 100), 100);
        QCOMPARE(oom.cause, OomCause::Leak);
        QCOMPARE(oom.site->line, 9);
        QCOMPARE(oom.leaked, 900 * kMiB);
        const Script trickle = [](ScriptedJob& job) {
            holding(882)(job);
            leaking(9, 2)(job);
        };
        const Oom besideTrickle = oomAfter(trickle, 70);
        QCOMPARE(besideTrickle.leaked, 18 * kMiB);
        QCOMPARE(besideTrickle.cause, OomCause::Capacity);
    }

    void explainsAnOomOfZeroBytes() {
        for (const MemorySpace space : {cuda(1), kCpu}) {
            const RecordingPtr recording =
                record([&](ScriptedJob& job) { job.in(space).runOutOfMemory(0, 0); });
            const std::vector<Oom> ooms = allIn<Oom>(*recording);
            QCOMPARE(ooms.size(), 1U);
            QCOMPARE(ooms[0].cause, OomCause::Capacity);
            QCOMPARE(kindsIn(*recording), std::vector<std::string_view>{"oom"});
        }
    }

    void saysWhenALeakFillsTheDevice() {
        const RecordingPtr recording = record(leaking(10, 20));
        const LeakingSite finding = allIn<LeakingSite>(*recording).at(0);
        QCOMPARE(finding.stepsLeft, 40);
        QVERIFY(!finding.filledDevice);
        QCOMPARE(std::get<LeakingSite>(diagnose(*recording, 400 * kMiB).findings.at(0)).stepsLeft, 10);
        QVERIFY(all<LeakingSite>(leaking(5, 20)).empty());
    }

    void findsRetries() {
        const auto releasingAt = [](int line, bool isCounted) -> Script {
            return [=](ScriptedJob& job) {
                job.free(job.at(1).allocate(600 * kMiB));
                job.at(line).emptyCache();
                if (isCounted) job.countRetry();
                job.at(3).allocate(700 * kMiB);
            };
        };
        for (const bool isCounted : {false, true}) {
            const Retries retries = all<Retries>(releasingAt(3, isCounted)).at(0);
            QCOMPARE(retries.count, 1);
            QCOMPARE(retries.isCounted, isCounted);
            QCOMPARE(retries.firstReleased, 600 * kMiB);
        }
        QVERIFY(all<Retries>(releasingAt(2, false)).empty()); // The job called empty_cache().
        QVERIFY(all<Retries>([](ScriptedJob& job) {
                    job.allocate(900 * kMiB);
                    job.countRetry(); // PyTorch counts one for each OOM.
                    job.runOutOfMemory(200 * kMiB, 60 * kMiB);
                }).empty());
    }

    void findsAnIdleReserve() {
        const auto reserves = [](int idle, int used) {
            return all<IdleReserve>([=](ScriptedJob& job) {
                job.free(job.allocate(idle * kMiB));
                job.allocate(used * kMiB);
            });
        };
        const IdleReserve reserve = reserves(200, 600).at(0);
        QCOMPARE(reserve.idle, 200 * kMiB);
        QCOMPARE(reserve.advice.kind, SettingAdvice::Kind::Helps);
        QVERIFY(reserves(198, 600).empty());
        QVERIFY(reserves(126, 130).empty());
    }

    void findsHeldFrees() {
        const auto heldFrees = [](int held, int others) {
            return all<HeldFrees>([=](ScriptedJob& job) {
                job.at(1).allocate(others * kMiB);
                const auto block = job.at(2).allocate(held * kMiB);
                job.holdBack(block);
                job.complete(block);
            });
        };
        const HeldFrees frees = heldFrees(20, 380).at(0);
        QCOMPARE(frees.held, 20 * kMiB);
        QCOMPARE(frees.site->line, 2);
        QVERIFY(heldFrees(18, 380).empty());
        QVERIFY(heldFrees(14, 14).empty());
    }

    void namesWhatHoldsThePeak() {
        const std::vector<Peak> peaks = all<Peak>([](ScriptedJob& job) {
            holding(100)(job);
            job.steps(3, [&](int step) { job.free(job.at(2).allocate((step == 1 ? 300 : 20) * kMiB)); });
        });
        QCOMPARE(peaks.size(), 1U);
        QCOMPARE(peaks[0].step, 1U);
        QCOMPARE(peaks[0].site->line, 2);
        QCOMPARE(peaks[0].bytesOfSite, 300 * kMiB);
        QCOMPARE(peaks[0].holders.size(), 2U);
    }

    void leavesOutALittleHostMemoryBesideAGpu() {
        const auto peaksWith = [](int onHost) {
            return all<Peak>([onHost](ScriptedJob& job) {
                job.allocate(20 * kMiB);
                job.in(kCpu).allocate(onHost * kMiB);
            });
        };
        QCOMPARE(peaksWith(63).size(), 1U);
        QVERIFY(peaksWith(64).at(1).space == kCpu);
    }

    void putsTheMostUrgentFirst() {
        const RecordingPtr recording = record([](ScriptedJob& job) {
            job.holdBack(job.in(cuda(1)).allocate(20 * kMiB));
            job.runOutOfMemory(100 * kMiB, kMiB);
            leaking(9, 100)(job.in(cuda(0)));
            job.runOutOfMemory(100 * kMiB, 60 * kMiB);
        });
        const std::vector<AnyFinding> findings = diagnose(*recording).findings;
        QVERIFY((areInOrder<Oom, Oom, LeakingSite, HeldFrees, Peak, Peak>(findings)));
        QVERIFY(std::get<Oom>(findings[0]).space == cuda(1)); // The earlier one.
        QVERIFY(std::get<LeakingSite>(findings[2]).filledDevice);
        QVERIFY(std::get<Peak>(findings[4]).space == cuda(0)); // The main one.
    }

    void saysWhatItCouldNotLookFor() {
        QVERIFY(diagnose(*record(leaking(6, 20))).limits.empty());
        QVERIFY(hasOnlyLimit(record(leaking(5, 20)), Limit::Kind::FewSteps));
        QVERIFY(hasOnlyLimit(record(training(calling(kLoader, 5))), Limit::Kind::Holders, Lack::Memory));
        const Script stackless = [](ScriptedJob& job) { job.steps(6, [&](int) { job.allocate(kMiB); }); };
        QVERIFY(hasOnlyLimit(record(stackless), Limit::Kind::Holders, Lack::Stacks));
        const Script stateOnly = [](ScriptedJob& job) {
            holding(20)(job);
            job.startRecording();
        };
        QVERIFY(hasOnlyLimit(record(stateOnly, ScriptedJob::Start::Late), Limit::Kind::History));
    }

    void findsTheLeakOfASecondRank() {
        // The second rank is slower, so the steps of the first would give its leak a wrong rate.
        const auto rank = [](bool leaks) {
            return record([leaks](ScriptedJob& job) {
                job.steps(20, [&](int) {
                    job.free(job.at(5).allocate(100 * kMiB));
                    if (leaks) job.at(9).allocate(10 * kMiB);
                    job.wait((leaks ? 30 : 10) * kMillisecond);
                });
            });
        };
        const RecordingPtr merged = mergeRanks({{"rank 0", rank(false)}, {"rank 1", rank(true)}});
        const std::vector<LeakingSite> leaks = allIn<LeakingSite>(*merged);
        QCOMPARE(leaks.size(), 1U);
        MemorySpace second = cuda(0);
        second.process = 1;
        QVERIFY(leaks[0].space == second);
        QCOMPARE(leaks[0].leak.bytesPerStep, 10 * kMiB);
        const QString message = QString::fromStdString(verdictsOn(*merged).findings.at(0).message);
        QVERIFY2(message.contains("on rank 1 cuda:0"), qPrintable(message));
    }
};

QTEST_APPLESS_MAIN(FindingsTest)
#include "findings_test.moc"
