#include <QtTest/qtest.h>

#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/module_totals.h"
#include "core/analysis/query/steps.h"
#include "core/base/text.h"
#include "core/present/tables/tables.h"
#include "core/present/views/details.h"
#include "tests/support/sample_recording.h"

using namespace vramscope;

class AnalysisTest : public QObject {
    Q_OBJECT

    const RecordingPtr recording_ = testing::sampleRecording(3);

private slots:
    void anOperatorGetsOnlyItsOwnShare() {
        const std::vector<OperatorTotals> rows = operatorTotals(*recording_, {recording_->range});
        QCOMPARE(rows.size(), 3U);
        QCOMPARE(recording_->text(rows[0].name), "aten::addmm");
        QCOMPARE(rows[0].calls, 3);
        QCOMPARE(rows[0].cost.allocated, 3 * (4096 + 512));
        QCOMPARE(rows[0].cost.kept, 3 * 4096);
        QCOMPARE(rows[0].cost.selfDevice, 3 * 250);
        QCOMPARE(recording_->text(rows[2].name), "aten::linear");
        QCOMPARE(rows[2].cost.selfCpu, 3 * 200);
        QCOMPARE(rows[2].cost.allocated + rows[2].cost.selfDevice, 0);
    }

    void operatorsThatOverlapTheRangeCountWhole() {
        const std::vector<OperatorTotals> rows = operatorTotals(*recording_, {{1380, 1390}});
        QCOMPARE(rows.size(), 1U);
        QCOMPARE(recording_->text(rows[0].name), "aten::linear");
        QCOMPARE(rows[0].cost.selfCpu, 200);
        QCOMPARE(operatorTotals(*recording_, {recording_->range, kCpu})[0].cost.allocated, 0);
    }

    void aModuleGetsItsForwardAndItsBackward() {
        const std::vector<ModuleTotals> rows = moduleTotals(*recording_, {recording_->range});
        QCOMPARE(rows.size(), 1U);
        QCOMPARE(std::tuple(rows[0].calls, rows[0].forward.cpu, rows[0].backward.cpu, rows[0].allocated()),
                 std::tuple(3L, 900L, 600L, 3L * (4096 + 512)));
    }

    void overlappingStreamsAreBusyOnce() {
        RecordingBuilder builder;
        builder.gpu().addWork({.start = 40, .end = 70}, cuda(1), 8, 0);
        builder.gpu().addWork({.start = 10, .end = 50}, cuda(1), 7, 0);
        builder.gpu().addWork({.start = 20, .end = 30}, cuda(1), 7, 0);
        builder.finish();
        QCOMPARE(gpuBusyTime(builder.store().current(), {0, 100}).at(cuda(1)), 60);
        QCOMPARE(gpuBusyTime(builder.store().current(), {25, 45}).at(cuda(1)), 20);
    }

    void tablesSortFilterAndLimit() {
        const auto names = [this](Grouping grouping, const TableOrder& order) {
            const Table table =
                makeTable(*recording_, TableKind::Operators, grouping, {recording_->range}, order);
            std::string joined;
            for (const Table::Row& row : table.rows) joined += table.names[row.name].shown + " ";
            return joined;
        };
        QCOMPARE(names(Grouping::ByName, {.sortBy = TableOrder::kByName, .descending = false}),
                 "AddmmBackward0 aten::addmm aten::linear ");
        QCOMPARE(names(Grouping::ByName, {.filter = "ADDMM"}), "aten::addmm AddmmBackward0 ");
        QCOMPARE(names(Grouping::ByCall, {.sortBy = 0, .limit = 2}), "AddmmBackward0 aten::addmm ");
    }

    void anOperatorLinksToWhatHappenedInsideIt() {
        const SliceId linear = recording_->operatorAt(3);
        const Links links = linksOf(*recording_, linear);
        QVERIFY(links.gpuWork == std::vector{GpuWorkId(1)});
        QCOMPARE(links.allocations.size(), 2U);
        QVERIFY(linksOf(*recording_, links.gpuWork[0]).op == recording_->operatorAt(4));
        QCOMPARE(describe(*recording_, linear).context, "forward · step 2 · at 1.10 µs");
        QVERIFY(describe(*recording_, recording_->operatorAt(5)).forwardStack);
        QCOMPARE(medianStepTime(*recording_), testing::kSampleStep);
    }

    void theFirstStepIsWholeOnlyIfItLooksLikeTheNext() {
        // -1: attached inside the first step. 1: attached inside the optimizer of the step before.
        for (const int extraOperators : {-1, 0, 1}) {
            RecordingBuilder builder;
            CallTracker& calls = builder.calls();
            Timestamp time = 0;
            for (const int operators : {3 + extraOperators, 3, 3}) {
                for (int i = 0; i < operators; ++i) {
                    calls.beginOperator({.time = ++time});
                    calls.endOperator(0, 0, ++time);
                }
                calls.beginRange(
                    {.time = ++time, .name = builder.symbols().string("Optimizer.step#SGD.step")});
                calls.endRange(0, ++time);
            }
            QCOMPARE(firstWholeSteps(builder.store().current(), 3).has_value(), extraOperators == 0);
        }
    }

    void numbersAndNamesReadWell() {
        QCOMPARE(formatBytes(1023), "1023 B");
        QCOMPARE(formatBytes((1 << 20) - 1), "1.00 MiB");
        QCOMPARE(formatBytes(65'712'999'629), "61.2 GiB");
        QCOMPARE(formatDuration(412'400'000), "412 ms");
        QCOMPARE(formatDuration(7199 * kSecond), "7199 s");
        QCOMPARE(formatDuration(604'990 * kSecond), "168 h 3 min");
        QCOMPARE(formatMoment(14'003'935'999), "14.003935 s");
        QCOMPARE(formatCount(-1'234'567), "-1,234,567");
        QCOMPARE(shortKernelName("void at::native::(anonymous namespace)::k<f(int)>(float*, int)"),
                 "k<f(int)>");
        QCOMPARE(printable("a\x1B[2J\nb"), "a?[2J?b");
        QCOMPARE(shellCommand({"a b", "it's", "$x", "plain.py"}), R"('a b' 'it'\''s' '$x' plain.py)");
    }
};

QTEST_APPLESS_MAIN(AnalysisTest)
#include "analysis_test.moc"
