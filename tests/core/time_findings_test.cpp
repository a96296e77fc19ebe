#include <QtTest/qtest.h>

#include "core/base/notice_codes.h"
#include "tests/support/findings.h"

using namespace vramscope;
using namespace vramscope::testing;

class TimeFindingsTest : public QObject {
    Q_OBJECT

private slots:
    void saysWhyTheGpuIsIdle() {
        const Script python = [](ScriptedJob& job) { job.wait(5 * kMillisecond); };
        for (const auto& [before, cause] : {std::pair(calling(kLoader, 5), IdleCause::Data),
                                            {calling("aten::sort", 5), IdleCause::Operator},
                                            {calling("aten::item", 5), IdleCause::Synchronisation},
                                            {python, IdleCause::OtherCode}}) {
            const Diagnosis diagnosis = diagnose(*record(training(before)));
            QVERIFY(areInOrder<IdleGpu>(diagnosis.findings));
            const auto& idle = std::get<IdleGpu>(diagnosis.findings[0]);
            QCOMPARE(idle.longest.cause, cause);
            QCOMPARE(idle.lost, 25 * kMillisecond);
            QCOMPARE(idle.measured, 75 * kMillisecond);
            QCOMPARE(idle.steps, 5);
        }
        QVERIFY(all<IdleGpu>(training(calling(kLoader, 1))).empty());
    }

    void findsADataWaitWithoutAGpu() {
        const auto waits = [](int milliseconds) {
            return all<DataWait>([=](ScriptedJob& job) {
                job.steps(6, [&](int) {
                    calling(kLoader, milliseconds)(job);
                    job.at(8).call("aten::mm", 18 * kMillisecond);
                });
            });
        };
        const DataWait wait = waits(3).at(0);
        QCOMPARE(wait.lost, 15 * kMillisecond);
        QCOMPARE(wait.site->line, 7);
        QVERIFY(waits(2).empty()); // Just a tenth.
    }

    void findsCommunicationThatComputeDoesNotHide() {
        const auto exposedFor = [](int milliseconds) {
            return all<ExposedCommunication>(training([=](ScriptedJob& job) {
                job.onStream(1).launch("ncclDevKernel_AllReduce", 6 * kMillisecond);
                job.onStream(0).wait(milliseconds * kMillisecond);
            }));
        };
        const ExposedCommunication exposed = exposedFor(4).at(0);
        QCOMPARE(exposed.lost, 20 * kMillisecond);
        QCOMPARE(exposed.hidden, 10 * kMillisecond);
        QVERIFY(exposedFor(1).empty());
    }

    void findsSlowSteps() {
        const auto slowSteps = [](int stalled, int milliseconds) {
            return all<SlowSteps>([=](ScriptedJob& job) {
                job.steps(10, [&](int step) {
                    if (step == stalled) calling(kLoader, milliseconds)(job);
                    compute(job);
                });
            });
        };
        const SlowSteps slow = slowSteps(4, 30).at(0);
        QCOMPARE(slow.slowest, 5);
        QCOMPARE(slow.usual, 10 * kMillisecond);
        QCOMPARE(slow.lost, 30 * kMillisecond);
        QCOMPARE(slow.dataWait, 30 * kMillisecond);
        QVERIFY(slowSteps(4, 9).empty());  // It is slow, but costs less than a tenth of the time.
        QVERIFY(slowSteps(0, 30).empty()); // A first step warms up.
    }

    void ranksFindingsAboutTimeByTheirCost() {
        const RecordingPtr recording = record(training([](ScriptedJob& job) {
            calling(kLoader, 4)(job);
            job.launch("ncclDevKernel_AllReduce", 8 * kMillisecond);
            job.wait(8 * kMillisecond);
        }));
        QVERIFY((areInOrder<ExposedCommunication, IdleGpu>(diagnose(*recording).findings)));
    }

    void doesNotJudgeTimeWhereKernelsAreMissing() {
        const Diagnosis diagnosis = diagnose(*record([](ScriptedJob& job) {
            training(calling(kLoader, 5))(job);
            job.metadata().setNotice(notice::kKernelGaps, {Notice::verbatim("Some kernels are missing.")});
        }));
        QVERIFY(diagnosis.findings.empty());
        QCOMPARE(diagnosis.limits.at(0).kind, Limit::Kind::Time);
        QVERIFY(diagnosis.limits[0].lack == Lack::Kernels);
    }
};

QTEST_APPLESS_MAIN(TimeFindingsTest)
#include "time_findings_test.moc"
