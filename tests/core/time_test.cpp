// GPU time, idle gaps and utilisation, on traces small enough to work out by hand. Times are in microseconds.
#include <QtTest/qtest.h>

#include "core/analysis/flops/formulas.h"
#include "core/analysis/flops/peak_rates.h"
#include "core/analysis/flops/utilisation.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/folder/contents.h"
#include "core/ingest/merge.h"
#include "core/ingest/occupancy.h"
#include "core/present/findings/verdict.h"
#include "core/present/words/labels.h"
#include "core/present/words/pace.h"

using namespace vramscope;

namespace {

class Trace {
public:
    void add(const QString& category, const QString& name, int start, int duration,
             const QString& arguments = {}, int thread = 1) {
        events_ << QString("{'ph':'X','cat':'%1','name':'%2','pid':1,'tid':%3,'ts':%4,'dur':%5,'args':{%6}}")
                       .arg(category, name)
                       .arg(thread)
                       .arg(1000 + start)
                       .arg(duration)
                       .arg(arguments);
    }

    void launch(const QString& name, int launched, int start, int duration, int stream = 7,
                const char* category = "kernel") {
        const QString correlation = QString("'correlation':%1").arg(events_.size());
        add("cuda_runtime", "cudaLaunchKernel", launched, 1, correlation);
        add(category, name, start, duration, correlation + ",'device':0", stream);
    }

    RecordingPtr open(const QString& gpu = "NVIDIA A100-SXM4-80GB") const {
        QString text =
            "{'deviceProperties':[{'id':0,'name':'" + gpu + "'}],'traceEvents':[" + events_.join(',') + "]}";
        return readRecording(text.replace('\'', '"').toStdString(), "trace.json");
    }

private:
    QStringList events_;
};

QStringList troublesIn(const Trace& trace) {
    QStringList kinds;
    for (const Verdict& verdict : verdictsOn(*trace.open()).findings)
        kinds << QString::fromStdString(std::string(verdict.kind));
    return kinds;
}

/// Each cause's time on the path, and what it would save, in microseconds.
std::map<PathCause, std::pair<Duration, Duration>> causesOn(const Trace& trace) {
    const RecordingPtr recording = trace.open();
    std::map<PathCause, std::pair<Duration, Duration>> causes;
    for (const PathShare& share :
         criticalPathOf(*recording, recording->range, PathDetail::WithEstimates).causes)
        causes[share.part.cause] = {share.time / kMicrosecond, share.saved / kMicrosecond};
    return causes;
}

QString shapes(const char* type, int size) {
    return QString("'Input Dims':[[%2,%2],[%2,%2]],'Input type':['%1','%1']").arg(type).arg(size);
}

} // namespace

class TimeTest : public QObject {
    Q_OBJECT

private slots:
    void thePathCrossesStreamsAndASavingEndsWhereAnotherChainIsLonger() {
        Trace trace;
        trace.launch("gemm", 0, 8, 1000);
        trace.launch("ncclDevKernel_AllReduce", 10, 1010, 3000, 8); // It has waited for the first.
        trace.launch("hidden", 20, 1010, 2000);
        trace.launch("update", 30, 4012, 500);
        trace.add("cuda_runtime", "cudaDeviceSynchronize", 40, 4480);
        trace.add("cpu_op", "aten::add", 4520, 300);
        auto causes = causesOn(trace);
        QCOMPARE(causes[PathCause::Compute].first, 1500);
        QCOMPARE(causes[PathCause::Operator].first, 300);
        QCOMPARE(causes[PathCause::Synchronisation].first, 8);
        // Without the collective, the kernel that ran behind it still takes two of its three milliseconds.
        QCOMPARE(causes[PathCause::Communication], (std::pair<Duration, Duration>(3000, 1000)));
    }

    void kernelsThatTheCpuStaysAheadOfAreNotOnThePath() {
        Trace trace;
        for (int start = 0; start < 3000; start += 1000) {
            trace.add("cpu_op", "aten::add", start, 1000);
            trace.launch("add", start + 10, start + 20, 900);
        }
        const auto causes = causesOn(trace);
        QCOMPARE(causes.size(), 1U);
        QCOMPARE(causes.at(PathCause::Operator).first, 3000);
    }

    void aTraceThatEndsOnTheGpuHasItsPathThere() {
        Trace trace;
        trace.add("cpu_op", "aten::mm", 0, 20);
        trace.launch("gemm", 10, 18, 5000);
        QCOMPARE(causesOn(trace)[PathCause::Compute], (std::pair<Duration, Duration>(5000, 4998)));
    }

    void theRooflineRanksByTheTimeBeyondTheTighterPeak() {
        Trace trace;
        trace.add("cpu_op", "aten::mm", 0, 10, shapes("c10::Half", 8192));
        trace.launch("gemm", 1, 10, 4000);
        trace.add("cpu_op", "aten::add", 20, 10, shapes("float", 8192));
        trace.launch("add", 21, 4010, 1000);
        const RecordingPtr recording = trace.open();
        const std::vector<RooflineRow> rows = rooflineOf(*recording, recording->range).rows;
        QCOMPARE(rows.size(), 2U);
        // Three tensors of 256 MiB take 395 µs at 2,039 GB/s, and 2 × 8192³ FLOPs take 3,524 at 312 TFLOP/s.
        QCOMPARE(
            std::tuple(recording->text(rows[0].name), rows[0].isBoundByMemory, rows[0].toWin / kMicrosecond),
            std::tuple("aten::add", true, 605));
        QCOMPARE(std::tuple(rows[1].isBoundByMemory, rows[1].toWin / kMicrosecond), std::tuple(false, 475));
    }

    void aCollectivesTransferIsItsTimeOnTheRankThatCameLast() {
        const CollectiveKey key{"all_reduce", "0", 1'000'000, 2};
        const CollectiveCalls first{{key, {{0, 9 * kMillisecond}, {20 * kMillisecond, 21 * kMillisecond}}}};
        const CollectiveCalls second{
            {key, {{8 * kMillisecond, 9 * kMillisecond}, {16 * kMillisecond, 21 * kMillisecond}}}};
        const CollectiveTime time = collectiveTimesOf({&first, &second}).at(0);
        QCOMPARE(std::tuple(time.time, time.transfer, time.isFromAllRanks),
                 std::tuple(8 * kMillisecond, 2 * kMillisecond, true));
        QCOMPARE(time.busBandwidth().value_or(0), 1e9);
    }

    void overlappingWorkCountsOnceAndComputeHidesCommunication() {
        Trace trace;
        trace.launch("gemm", 0, 10, 100);
        trace.launch("ncclDevKernel_AllReduce", 1, 80, 120, 8);
        trace.launch("Memcpy HtoD", 2, 190, 30, 9, "gpu_memcpy");
        trace.launch("gemm", 3, 300, 10);
        const RecordingPtr recording = trace.open();
        const GpuTime time(*recording, cuda(0));
        const TimeSplit split = time.splitOf(time.span());
        QCOMPARE(std::tuple(split.compute, split.communication, split.copies, split.idle, split.hidden),
                 std::tuple(110'000L, 90'000L, 20'000L, 80'000L, 30'000L));
    }

    void eachGapIsPutDownToWhatTheCpuDid() {
        Trace trace;
        trace.launch("a", 0, 5, 95);
        trace.add("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 50, 900);
        trace.launch("b", 1000, 1005, 500);
        trace.add("cpu_op", "aten::item", 1010, 500);
        trace.launch("c", 1540, 1545, 5);
        trace.launch("d", 1570, 1575, 5);
        trace.launch("e", 1572, 1590, 5);
        trace.launch("f", 5000, 5005, 5);
        trace.add("cpu_op", "aten::conv2d", 5020, 9000);
        trace.launch("g", 5030, 14000, 5);
        const RecordingPtr recording = trace.open();
        std::vector<IdleCause> causes;
        for (const IdleGap& gap : idleGapsOf(*recording, cuda(0), CpuWaits(*recording)))
            causes.push_back(gap.cause);
        QCOMPARE(causes, std::vector({IdleCause::Data, IdleCause::Synchronisation, IdleCause::Launches,
                                      IdleCause::Queued, IdleCause::OtherCode, IdleCause::Operator}));
    }

    void aCpuThatRunsAheadDoesNotSetThePace() {
        Trace trace;
        for (int step = 0; step < 3; ++step) {
            trace.add("user_annotation", QString("ProfilerStep#%1").arg(step), step * 10, 10);
            trace.launch("gemm", step * 10 + 1, 2 + step * 500, 500);
        }
        QCOMPARE(medianStepTime(*trace.open()), 10'000);
        QCOMPARE(stepPace(*trace.open(), std::nullopt), 500'000);
    }

    void aStrayKernelOnAnotherGpuDoesNotSetThePace() {
        Trace trace;
        trace.launch("fill", 0, 1, 1);
        for (int step = 0; step < 3; ++step) {
            const QString correlation = QString("'correlation':%1").arg(100 + step);
            trace.add("user_annotation", QString("ProfilerStep#%1").arg(step), step * 10, 10);
            trace.add("cuda_runtime", "cudaLaunchKernel", step * 10 + 1, 1, correlation);
            trace.add("kernel", "gemm", 2 + step * 500, 500, correlation + ",'device':1", 7);
        }
        QCOMPARE(stepPace(*trace.open(), cuda(0)), 10'000);
        QCOMPARE(stepPace(*trace.open(), cuda(1)), 500'000);
    }

    void utilisationWeighsEachTypeByItsPeakAndLeavesOutRecomputation() {
        Trace trace;
        trace.add("cpu_op", "aten::mm", 0, 5, shapes("c10::BFloat16", 1000));
        trace.launch("gemm", 1, 10, 10);
        trace.add("cpu_op", "aten::mm", 10, 5, shapes("float", 1000));
        trace.launch("gemm", 11, 20, 10);
        trace.add("cpu_op", "MmBackward0", 20, 50);
        for (int i = 0; i < 3; ++i) {
            trace.add("cpu_op", "aten::mm", 21 + i * 10, 5, shapes("c10::Half", 1000));
            trace.launch("gemm", 22 + i * 10, 80 + i * 10, 10);
        }
        RecordingPtr recording = trace.open();
        const Utilisation use = utilisationOf(*recording, recording->range);
        QCOMPARE(*use.flopsPerSecond, 5 * 2e9 / 100e-6);
        QCOMPARE(*use.hfu, (4 * 2e9 / 312e12 + 2e9 / 156e12) / 100e-6);
        QCOMPARE(*use.mfu, (3 * 2e9 / 312e12 + 2e9 / 156e12) / 100e-6);
        QVERIFY(!use.isLowerBound);

        trace.launch("flash_fwd_kernel", 75, 110, 10);
        recording = trace.open("NVIDIA A1000");
        const Utilisation unknown = utilisationOf(*recording, recording->range);
        QVERIFY(unknown.isLowerBound && unknown.flops == use.flops && !unknown.hfu && !unknown.mfu);
    }

    void aGpuThatIsMostlyIdleIsTroubleWhateverTheCause() {
        Trace allocating;
        allocating.launch("a", 0, 5, 10);
        allocating.add("cuda_runtime", "cudaFree", 20, 9000);
        allocating.launch("b", 9100, 9105, 10);
        QCOMPARE(troublesIn(allocating), QStringList{"allocation_wait"});
        Trace queued;
        queued.launch("a", 0, 5, 10);
        queued.launch("b", 2, 9000, 10);
        QCOMPARE(troublesIn(queued), QStringList{"idle_gpu"});
    }

    void aGraphBeingCapturedIsNoLaunchOverhead() {
        Trace trace;
        trace.launch("a", 0, 5, 10);
        for (int i = 0; i < 90; ++i) trace.add("cpu_op", "aten::add", 30 + i * 100, 90);
        trace.launch("b", 9100, 9105, 10);
        QCOMPARE(troublesIn(trace), QStringList{"launch_overhead"});
        trace.add("cuda_runtime", "cudaStreamBeginCapture", 20, 5);
        trace.add("cuda_runtime", "cudaStreamEndCapture", 9050, 5);
        QCOMPARE(troublesIn(trace), QStringList());
    }

    void aServersPrefillIsNoSlowStep() {
        for (const auto& [prefill, decode] :
             {std::pair("execute_context_1(512)_generation_3(3)", "execute_context_0(0)_generation_4(4)"),
              std::pair("step[EXTEND bs=1 toks=512]", "step[DECODE bs=4]"), std::pair("some", "other")}) {
            Trace trace;
            for (int step = 0, time = 0; step < 9; time += step++ == 4 ? 1000 : 100) {
                trace.add("user_annotation", QString("ProfilerStep#%1").arg(step), time,
                          step == 4 ? 1000 : 100);
                trace.add("user_annotation", step == 4 ? prefill : decode, time + 1, step == 4 ? 990 : 90);
                trace.add("cpu_op", "aten::mm", time + 2, 5);
            }
            const bool isNamed = prefill != std::string_view("some");
            QCOMPARE(trace.open()->stagesOf(StageKind::Decode).size(), isNamed ? 8U : 0U);
            QCOMPARE(troublesIn(trace), isNamed ? QStringList() : QStringList{"slow_steps"});
        }
    }

    void aStepIsSlowByTheGpusTimeAndNotByTheCpusWaiting() {
        Trace trace;
        for (int step = 0; step < 9; ++step) {
            // The CPU runs ahead, and waits for the GPU in step 6.
            const int start = step <= 6 ? step * 10 : 3500 + (step - 7) * 10;
            trace.add("user_annotation", QString("ProfilerStep#%1").arg(step), start, step == 6 ? 3440 : 10);
            trace.launch("gemm", start + 1, 2 + step * 500, 500);
        }
        QCOMPARE(troublesIn(trace), QStringList());
        QCOMPARE(describePace(*trace.open()), "9 steps of 500 µs");
    }

    void attentionCountsThePairsInItsSlidingWindow() {
        const auto pairsOf = [](const char* op, const QString& inputs) {
            constexpr double kPerPair = 2 * (8 + 8);
            return flopsOf(op, inputs.toStdString()).value().count / kPerPair;
        };
        for (const auto& [queries, keys] : {std::pair(7, 7), std::pair(3, 9), std::pair(9, 4)}) {
            for (const auto& [causal, left, right] :
                 {std::tuple(false, -1, -1), std::tuple(true, -1, -1), std::tuple(true, 2, -1),
                  std::tuple(false, 1, 3), std::tuple(false, -1, 2), std::tuple(true, 20, 5),
                  std::tuple(false, 0, 0)}) {
                double seen = 0;
                for (int query = 0; query < queries; ++query) {
                    for (int key = 0; key < keys; ++key) {
                        const int ahead = key - (query + keys - queries);
                        seen += (left < 0 || ahead >= -left) && (right < 0 || ahead <= right) &&
                                        (!causal || ahead <= 0)
                                    ? 1
                                    : 0;
                    }
                }
                const QString start =
                    QString("bf16[1,%1,1,8], bf16[1,%2,1,8], bf16[1,%2,1,8], _, _, %1, %2, 0., %3, False, ")
                        .arg(queries)
                        .arg(keys)
                        .arg(causal ? "True" : "False");
                const QString window = QString("_, %1, %2").arg(left).arg(right);
                QCOMPARE(pairsOf("aten::_flash_attention_forward", start + window), seen);
                QCOMPARE(pairsOf("aten::_flash_attention_forward",
                                 start + "f32[1,1], f32[1,1], f32[1,1], " + window),
                         seen);
            }
        }
        // Here a window of 3 is the query's own key and the two before it.
        QCOMPARE(pairsOf("aten::_efficient_attention_forward",
                         "f16[1,6,1,8], f16[1,6,1,8], f16[1,6,1,8], _, _, _, _, _, 0., 1, False, _, _, 3"),
                 15.0);
        const QString quantised =
            "Float8_e4m3fn[1,1,6,8], Float8_e4m3fn[1,1,6,8], Float8_e4m3fn[1,1,6,8], f32[1,1], f32[1,1], "
            "f32[1,1], 0., %1, False";
        QCOMPARE(pairsOf("aten::_scaled_dot_product_flash_attention", quantised.arg("False")), 36.0);
        QCOMPARE(pairsOf("aten::_scaled_dot_product_flash_attention", quantised.arg("True")), 21.0);
    }

    void aGpuIsKnownByWholeWords() {
        const auto half = [](const char* name) {
            return peakRatesOf(name)[static_cast<std::size_t>(Precision::Fp16)] / 1e12;
        };
        QCOMPARE(half("NVIDIA H100 80GB HBM3"), 989.0);
        QCOMPARE(half("NVIDIA H100 PCIe"), 756.0);
        QCOMPARE(half("NVIDIA A10"), 125.0);
        QCOMPARE(half("NVIDIA A10G"), 70.0);
        QCOMPARE(half("NVIDIA GB200"), 2500.0);
        for (const char* name : {"NVIDIA B300 SXM6 AC", "NVIDIA H800", "NVIDIA H20", "NVIDIA A800-SXM4-80GB",
                                 "NVIDIA L40", "AMD Instinct MI325X", "AMD Instinct MI355X",
                                 "NVIDIA GeForce RTX 3060", "NVIDIA GeForce RTX 5090"})
            QVERIFY2(half(name) > 0, name);
        QVERIFY(half("NVIDIA GeForce RTX 4070 Ti SUPER") > half("NVIDIA GeForce RTX 4070 Ti"));
        QVERIFY(half("NVIDIA L40") < half("NVIDIA L40S"));
        QCOMPARE(half("NVIDIA GeForce RTX 4090 Laptop GPU") + half("NVIDIA T400") +
                     half("NVIDIA A100-SXM4-40GB MIG 1g.5gb"),
                 0.0);
    }

    void occupancyIsLimitedByTheGridTheRegistersOrSharedMemory() {
        const Multiprocessors gpu{100, 2048, 32, 65536, 167936, 1024};
        const auto occupancy = [&](int blocks, std::uint32_t registers, std::uint32_t shared) {
            return int{occupancyOf({.grid = {blocks, 1, 1},
                                    .block = {256, 1, 1},
                                    .registers = registers,
                                    .sharedMemory = shared},
                                   gpu)};
        };
        QCOMPARE(std::tuple(occupancy(9000, 32, 0), occupancy(400, 32, 0), occupancy(9000, 128, 0),
                            occupancy(9000, 32, 50'000)),
                 std::tuple(100, 50, 25, 38));
        QCOMPARE(int{occupancyOf({}, gpu)}, -1);
    }

    void mergedRanksKeepTheirLinksAndShareTheirNames() {
        Trace trace;
        trace.add("cpu_op", "aten::mm", 0, 5, shapes("float", 4));
        trace.launch("gemm", 1, 10, 10);
        const RecordingPtr merged = mergeRanks({{"rank 0", trace.open()}, {"rank 1", trace.open()}});
        const GpuWork &first = merged->gpuWork[0], &second = merged->gpuWork[1];
        QVERIFY(first.name == second.name && first.track != second.track && first.op != second.op);
        QCOMPARE(merged->text(merged->slices[second.op].inputs), "f32[4,4], f32[4,4]");
        QCOMPARE(trackLabel(*merged, merged->slices[second.op].track), "Operators · rank 1 main");
    }
};

QTEST_APPLESS_MAIN(TimeTest)
#include "core/analysis/flops/roofline.h"
#include "core/analysis/path/critical_path.h"
#include "core/analysis/time/collective_times.h"
#include "time_test.moc"
