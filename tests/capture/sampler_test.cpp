#include "capture/agent/runtime/sampler.h"

#include <QtTest/qtest.h>

#include <map>
#include <numeric>
#include <random>

#include "capture/agent/runtime/block_table.h"

using namespace vramscope;
using agent::Sampler;

namespace {

constexpr std::int64_t kMs = 1'000'000, kOneSecond = 1000 * kMs;

/// A job whose clock we move. It keeps its own account of what the sampler has cost it.
struct SimulatedJob {
    std::int64_t step = 6 * kMs;
    double hookShare = 0.25, standingShare = 0.003;
    double unseenShare = 0; // A cost of sampling that no count shows, as CUPTI's is.
    std::int64_t eventsEachStep = 13'000;
    bool endsSteps = true;

    Sampler::Meter meter;
    Sampler sampler{0.01, meter};
    std::vector<std::int64_t> costBySecond;
    std::int64_t steps = 0, wholeSamples = 0, sampledTime = 0, nextPoll = 0;

    void run(std::int64_t seconds) {
        for (const std::int64_t end = meter.now + seconds * kOneSecond; meter.now < end; ++steps) {
            bool isWhole = true;
            for (std::int64_t left = step; left > 0; left -= 10 * kMs) {
                isWhole = isWhole && sampler.isSampling();
                work(std::min(left, 10 * kMs));
            }
            if (!endsSteps) continue;
            wholeSamples += isWhole ? 1 : 0;
            if (sampler.isSampling() || sampler.isOutOfDebt()) sampler.charge(meter);
            sampler.atStepEnd(meter.now, false);
            sampler.atStepBegin(meter.now);
        }
    }

    void work(std::int64_t time) {
        const bool isSampling = sampler.isSampling();
        const auto part = [time](double share) {
            return static_cast<std::int64_t>(static_cast<double>(time) * share);
        };
        const std::int64_t cost = part(isSampling ? hookShare + unseenShare : standingShare);
        (isSampling ? meter.hooks : meter.standing) += part(isSampling ? hookShare : standingShare);
        meter.events += isSampling ? eventsEachStep * time / step : 0;
        sampledTime += isSampling ? time : 0;
        meter.busy = meter.now += time + cost;
        costBySecond.resize(meter.now / kOneSecond + 1);
        costBySecond.back() += cost;
        if (meter.now < nextPoll) return;
        sampler.charge(meter);
        nextPoll = meter.now + (sampler.inMidStep() ? 10 : 100) * kMs;
    }

    /// In per cent.
    double worstMinute(std::ptrdiff_t from = 0) const {
        std::int64_t worst = 0;
        for (auto first = costBySecond.begin() + from; costBySecond.end() - first >= 60; ++first)
            worst = std::max(worst, std::accumulate(first, first + 60, std::int64_t{0}));
        return 100 * static_cast<double>(worst) / static_cast<double>(60 * kOneSecond - worst);
    }
};

} // namespace

class SamplerTest : public QObject {
    Q_OBJECT

private slots:
    void noMinuteGoesOverTheBudgetAndMostOfItIsUsed() {
        for (const std::int64_t step : {6 * kMs, 100 * kMs, 700 * kMs, 20'000 * kMs}) {
            SimulatedJob job{.step = step};
            job.run(600);
            QVERIFY2(job.worstMinute() <= 1 && job.worstMinute() > 0.55,
                     qPrintable(QString::number(job.worstMinute())));
            QCOMPARE(job.wholeSamples > 5, step < kOneSecond);
        }
    }

    void aJobThatCanAffordItIsRecordedWhole() {
        SimulatedJob job{
            .step = 300 * kMs, .hookShare = 0.003, .standingShare = 0.0001, .eventsEachStep = 3000};
        job.run(300);
        QCOMPARE(job.wholeSamples, job.steps);
    }

    void aCostThatOnlyTheClockShowsIsLearnt() {
        SimulatedJob job{.step = 50 * kMs, .hookShare = 0.03, .unseenShare = 0.15};
        job.run(600);
        QVERIFY2(job.worstMinute(60) <= 1, qPrintable(QString::number(job.worstMinute(60))));
        QVERIFY(job.wholeSamples > 100);
    }

    void aJobWithoutStepsIsSampledByTime() {
        SimulatedJob job{.endsSteps = false};
        job.run(600);
        QVERIFY(job.worstMinute() <= 1);
        QVERIFY(job.sampledTime > 5 * kOneSecond);
    }

    void totalsThatCostTheWholeBudgetLeaveNothingForSamples() {
        SimulatedJob job{.standingShare = 0.02};
        job.run(5);
        const std::int64_t early = job.wholeSamples;
        job.run(200);
        QCOMPARE(job.wholeSamples, early);
    }

    void aWeekStaysWithinItsRationAndIsSampledToItsEnd() {
        SimulatedJob job{.step = 200 * kMs, .hookShare = 0.005, .standingShare = 0.0001};
        job.run(std::int64_t{6} * 24 * 3600);
        const std::int64_t earlier = job.wholeSamples;
        job.run(std::int64_t{24} * 3600);
        QVERIFY(job.meter.events < 105'000'000);
        QVERIFY(job.wholeSamples - earlier > 400);
    }

    void theTableOfBlocksAgreesWithAMap() {
        static agent::BlockTable table; // It never frees its memory.
        std::map<std::uint64_t, std::int64_t> expected;
        std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
        for (std::int64_t turn = 1; turn < 100'000; ++turn) {
            const std::uint64_t address = 64 * (1 + random() % 5000);
            agent::BlockTable::Block* block = table.find(address);
            QCOMPARE(block != nullptr, expected.contains(address));
            if (block != nullptr) {
                QCOMPARE(table.detailsOf(block).rounding, expected.extract(address).mapped());
                table.remove(block);
            } else {
                QVERIFY(table.makeRoom() && table.add({address, turn}));
                table.describe(table.find(address), {.rounding = expected[address] = turn});
            }
        }
        QCOMPARE(table.size(), expected.size());
    }
};

QTEST_APPLESS_MAIN(SamplerTest)
#include "sampler_test.moc"
