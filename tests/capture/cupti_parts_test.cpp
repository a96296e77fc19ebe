#include <QtTest/qtest.h>

#include "capture/agent/cuda/clock_map.h"
#include "capture/agent/cuda/graph_replays.h"
#include "capture/protocol/rank_variables.h"
#include "capture/protocol/support.h"

using namespace vramscope;
using agent::ClockMap;

namespace {

constexpr std::int64_t kBeat = 100'000'000, kEpoch = 1'700'000'000'000'000'000;

/// After a reading of `theirs` at each of twenty heartbeats.
template <class Clock>
ClockMap fittedTo(const Clock& theirs) {
    ClockMap map({theirs(0), 0, 30}, {theirs(2'000'000), 2'000'000, 30});
    for (std::int64_t beat = 1; beat <= 20; ++beat)
        map.add({theirs(beat * kBeat), beat * kBeat + beat % 3 * 20, 30});
    return map;
}

template <class Clock>
std::int64_t errorAt(const Clock& theirs, std::int64_t time) {
    return std::abs(fittedTo(theirs)(theirs(time)) - time);
}

std::pair<std::int64_t, std::int64_t> rankIn(const std::map<std::string, std::string>& variables) {
    const auto found = protocol::readRankVariables([&](const char* name) {
        return variables.contains(name) ? std::string_view(variables.at(name)) : "";
    });
    return {found.rank, found.worldSize};
}

} // namespace

class CuptiPartsTest : public QObject {
    Q_OBJECT

private slots:
    void aClockThatTicksLikeOursKeepsDurationsExact() {
        const ClockMap map = fittedTo([](std::int64_t time) { return kEpoch + time; });
        QCOMPARE(map(kEpoch + 19 * kBeat + 7) - map(kEpoch + kBeat), 18 * kBeat + 7);
    }

    void otherRatesAndDriftAreFollowed() {
        const auto tsc = [](std::int64_t time) { return 5'000'000'000'000 + time * 29 / 10; };
        const auto drifting = [](std::int64_t time) {
            return kEpoch + time + std::max<std::int64_t>(0, time - 5 * kBeat) / 50;
        };
        for (const std::int64_t time : {kBeat / 2, 7 * kBeat + 12345, 21 * kBeat}) {
            QVERIFY(errorAt(tsc, time) < 2000);
            QVERIFY(errorAt(drifting, time) < 2000);
        }
    }

    void aWallClockThatIsSetStretchesNoKernel() {
        for (const std::int64_t jump : {30 * kBeat, -30 * kBeat}) {
            const auto theirs = [jump](std::int64_t time) {
                return kEpoch + time + (time > 19 * kBeat + kBeat / 2 ? jump : 0);
            };
            QVERIFY(errorAt(theirs, 20 * kBeat - 1000) < 2000);
            QVERIFY(errorAt(theirs, 21 * kBeat) < 2000);
        }
    }

    void replaysOfTwoGraphsAreCountedApart() {
        agent::GraphReplays replays;
        for (const auto& [graph, correlation] : {std::pair(1, 10), {2, 11}, {1, 12}})
            replays.onLaunch(graph, correlation);
        std::vector<std::uint32_t> found;
        for (const auto& [graph, node] : {std::pair(2, 5), {1, 1}, {2, 6}, {1, 2}, {1, 2}, {1, 1}, {2, 5}})
            found.push_back(replays.correlationOf(graph, node));
        QCOMPARE(found, (std::vector<std::uint32_t>{11, 10, 11, 10, 12, 12, 0}));
    }

    void cuptiIsLookedForAmongThePackagesOfAJobWithNoRuntime() {
        const auto places = support::cuptiPlaces({"/v/site-packages/cupy/_core/core.so"}, true, 12);
        QVERIFY(std::ranges::count(places, "/v/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12") == 1);
        QVERIFY(std::ranges::all_of(places, [](const std::string& place) {
            return place.starts_with("/v/") && place.ends_with(".12");
        }));
        QVERIFY(support::isCuptiOfCuda11("/x/libcupti.so.11.8"));
        QVERIFY(support::isCuptiOfCuda11("/x/libcupti-f7a2.so.11.8"));
        QVERIFY(!support::isCuptiOfCuda11("/x.so.11/libcupti.so.12"));
    }

    void lightningsLocalRankCountsOnlyWhereItSharesATask() {
        using Answer = std::pair<std::int64_t, std::int64_t>;
        QCOMPARE(
            rankIn({{"LOCAL_RANK", "1"}, {"WORLD_SIZE", "2"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "1"}}),
            Answer(1, 2));
        QCOMPARE(
            rankIn({{"LOCAL_RANK", "1"}, {"WORLD_SIZE", "8"}, {"SLURM_PROCID", "5"}, {"SLURM_NTASKS", "8"}}),
            Answer(5, 8));
        QCOMPARE(rankIn({{"LOCAL_RANK", "1"}, {"WORLD_SIZE", "8"}, {"NODE_RANK", "1"}}), Answer(-1, 8));
        QCOMPARE(rankIn({{"RANK", "3"}, {"WORLD_SIZE", "4"}, {"SLURM_PROCID", "0"}}), Answer(3, 4));
    }
};

QTEST_APPLESS_MAIN(CuptiPartsTest)
#include "cupti_parts_test.moc"
