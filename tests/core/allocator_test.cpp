// The expected values follow from PyTorch's notes on CUDA memory management, and from the functions of
// c10/cuda/CUDACachingAllocator.cpp that the comments name.
#include <QtTest/qtest.h>

#include "core/analysis/allocator/advice.h"
#include "core/base/error.h"
#include "core/torch/alloc_conf.h"
#include "core/torch/allocator_rules.h"
#include "tests/support/scripted_job.h"

using namespace vramscope;
using namespace vramscope::testing;

namespace {

class Cache : public AllocatorModel {
public:
    enum Arena : std::uint32_t { MainStream, SideStream, PrivatePool };

    explicit Cache(const char* settings = "", std::optional<std::int64_t> collectionLevel = {},
                   TieBreak tieBreak = TieBreak::OldestSegment)
        : AllocatorModel(parseAllocConf(settings), tieBreak, {0, 0, 1}, collectionLevel) {}

    BlockId take(std::int64_t bytes, Arena arena = MainStream) {
        return allocate({bytes, arena, ++requests_ << kOffsetBits});
    }
    /// Leaves an idle segment of each size in MiB.
    void fill(std::initializer_list<int> sizes, Arena arena = MainStream) {
        std::vector<BlockId> blocks;
        for (const int size : sizes) blocks.push_back(take(size * kMiB, arena));
        for (const BlockId block : blocks) free(block);
    }
    /// The number, from 1, of the request that made the block's segment.
    int segmentOf(BlockId block) const { return static_cast<int>(addressOf(block) >> kOffsetBits); }
    std::int64_t offsetOf(BlockId block) const {
        return static_cast<std::int64_t>(addressOf(block) % (std::uint64_t{1} << kOffsetBits));
    }

private:
    static constexpr int kOffsetBits = 40;
    std::uint64_t requests_ = 0;
};

/// Each batch is 20 MiB larger than the last, and so fits none of the cached segments.
void growBatches(ScriptedJob& job) {
    job.steps(5, [&](int step) { job.free(job.at(1).allocate((100 + 20 * step) * kMiB)); });
}

Workload workloadIn(const Recording& recording) {
    return workloadOf(recording, recording.memory.at(cuda(0)));
}

std::vector<Demand::Kind> kindsOf(const Workload& workload) {
    std::vector<Demand::Kind> kinds;
    for (const Demand& demand : workload.demands) kinds.push_back(demand.kind);
    return kinds;
}

} // namespace

class AllocatorTest : public QObject {
    Q_OBJECT

private slots:
    // round_size
    void roundsRequests() {
        for (const auto& [request, rounded] : {std::pair(1, 512), {512, 512}, {513, 1024}, {1200, 1536}})
            QCOMPARE(roundedSize({}, request), rounded);
        const AllocatorSettings quarters = parseAllocConf("roundup_power2_divisions:4");
        QCOMPARE(roundedSize(quarters, 1200 * kMiB), 1280 * kMiB);
        QCOMPARE(roundedSize(quarters, 1024 * kMiB), 1024 * kMiB);
        QCOMPARE(roundedSize(quarters, 1793 * kMiB), 2048 * kMiB);
        QCOMPARE(roundedSize(quarters, 1200), 1536); // Divisions apply only above 512 bytes for each.
        const AllocatorSettings bySize = parseAllocConf("roundup_power2_divisions:[256:1,512:2,1024:4,>:8]");
        QCOMPARE(roundedSize(bySize, 300 * kMiB), 300 * kMiB);
        QCOMPARE(roundedSize(bySize, 600 * kMiB), 768 * kMiB);
        QCOMPARE(roundedSize(bySize, 1100 * kMiB), 1280 * kMiB);
        QCOMPARE(roundedSize(bySize, 2100 * kMiB), 2304 * kMiB);
    }

    // get_allocation_size
    void sizesSegments() {
        for (const auto& [request, mebibytes] : {std::pair(kMiB, 2),
                                                 {kMiB + 1, 20},
                                                 {10 * kMiB - 512, 20},
                                                 {10 * kMiB, 10},
                                                 {10 * kMiB + 1, 12}}) {
            Cache cache;
            cache.take(request);
            QCOMPARE(cache.reserved(), mebibytes * kMiB);
        }
    }

    // get_pool
    void keepsPoolsApartBySizeAndStream() {
        Cache cache;
        cache.fill({20});
        cache.take(kMiB);
        QCOMPARE(cache.reserved(), 22 * kMiB);
        cache.take(20 * kMiB, Cache::SideStream);
        QCOMPARE(cache.reserved(), 42 * kMiB);
        cache.take(20 * kMiB);
        QCOMPARE(cache.reserved(), 42 * kMiB);
    }

    // get_free_block
    void takesTheSmallestHoleThatFits() {
        Cache cache;
        cache.fill({60, 20, 40, 40});
        QCOMPARE(cache.segmentOf(cache.take(30 * kMiB)), 3);
        Cache newestFirst("", {}, Cache::TieBreak::NewestSegment);
        newestFirst.fill({60, 20, 40, 40});
        QCOMPARE(newestFirst.segmentOf(newestFirst.take(30 * kMiB)), 4);
    }

    // should_split
    void splitsOnlyForAUsefulRest() {
        QVERIFY(!splits({}, 19 * kMiB, kMiB));
        QVERIFY(splits({}, 19 * kMiB, kMiB + 512));
        Cache cache;
        cache.take(kMiB);
        cache.take(kMiB - 512);
        QCOMPARE(cache.offsetOf(cache.take(1)), 2 * kMiB - 512);
        cache.take(2 * kMiB);
        QCOMPARE(cache.offsetOf(cache.take(2 * kMiB)), 2 * kMiB);
        QCOMPARE(cache.reserved(), 22 * kMiB);
    }

    // try_merge_blocks
    void mergesFreeNeighboursWithinASegment() {
        Cache cache;
        cache.fill({60});
        const std::array blocks{cache.take(20 * kMiB), cache.take(20 * kMiB), cache.take(20 * kMiB)};
        cache.free(blocks[0]);
        cache.free(blocks[2]);
        cache.fill({40});
        QCOMPARE(cache.reserved(), 100 * kMiB);
        cache.free(blocks[1]);
        QCOMPARE(cache.segmentOf(cache.take(60 * kMiB)), 1);
        QCOMPARE(cache.reserved(), 100 * kMiB);
    }

    // release_blocks
    void givesBackOnlyWholeSegments() {
        Cache cache;
        cache.take(2 * kMiB);
        cache.fill({1, 40});
        cache.emptyCache();
        QCOMPARE(cache.reserved(), 20 * kMiB);
        QCOMPARE(cache.peakReserved(), 62 * kMiB);
        QCOMPARE(cache.retries(), 0);
    }

    // get_free_block and should_split
    void keepsOversizeBlocksWhole() {
        const auto reusesFor = [](int request) {
            Cache cache("max_split_size_mb:64");
            cache.fill({100});
            return cache.segmentOf(cache.take(request * kMiB)) == 1;
        };
        QVERIFY(!reusesFor(62));
        QVERIFY(!reusesFor(80)); // It would waste 20 MiB.
        QVERIFY(reusesFor(82));
        Cache cache("max_split_size_mb:64");
        cache.fill({80});
        cache.take(64 * kMiB);
        cache.take(16 * kMiB);
        QCOMPARE(cache.reserved(), 96 * kMiB);
    }

    // release_available_cached_blocks
    void givesBackOversizeBlocksBeforeARetry() {
        for (const auto& [request, reserved] : {std::pair(40, 230), {150, 240}}) {
            Cache cache("max_split_size_mb:64");
            cache.setLimit(260 * kMiB);
            cache.fill({20, 70, 80, 90});
            QVERIFY(cache.take(request * kMiB) != 0);
            QCOMPARE(cache.reserved(), reserved * kMiB); // Without 70, or without 90 and 80.
            QCOMPARE(cache.retries(), 0);
        }
    }

    // release_cached_blocks
    void retriesAfterGivingBackTheCache() {
        Cache cache;
        cache.setLimit(100 * kMiB);
        cache.fill({20, 20});
        cache.fill({60}, Cache::SideStream);
        QCOMPARE(cache.retries(), 0);
        QVERIFY(cache.take(70 * kMiB) != 0);
        QCOMPARE(cache.reserved(), 70 * kMiB);
        QCOMPARE(cache.retries(), 1);
        QVERIFY(cache.take(32 * kMiB) == 0);
        QCOMPARE(cache.retries(), 2);
    }

    // process_events and synchronize_and_free_events
    void reusesAHeldBlockOnlyOnceItIsComplete() {
        Cache cache;
        cache.setLimit(50 * kMiB);
        const auto first = cache.take(20 * kMiB);
        cache.holdBack(first);
        const auto second = cache.take(20 * kMiB);
        QCOMPARE(cache.segmentOf(second), 2);
        cache.complete(first, cache.flushes());
        QCOMPARE(cache.segmentOf(cache.take(20 * kMiB)), 1);

        // A retry waits for the other streams, and the completion that comes later must free nothing.
        cache.holdBack(second);
        const auto flushes = cache.flushes();
        QVERIFY(cache.take(30 * kMiB) != 0);
        cache.complete(second, flushes);
        QVERIFY(cache.take(20 * kMiB) == 0);
    }

    // garbage_collect_cached_blocks
    void collectsTheLongestIdleSegments() {
        // 92 MiB are reserved when 100 more are asked for. Small segments are never collected.
        for (const auto& [level, reserved] : {std::pair(92, 192), {90, 172}, {70, 142}, {10, 102}}) {
            Cache cache("", level * kMiB);
            const std::array blocks{cache.take(kMiB), cache.take(20 * kMiB), cache.take(30 * kMiB),
                                    cache.take(40 * kMiB)};
            for (const auto block : blocks) cache.free(block);
            // This leaves the three with ages of 5, 2 and 1 searches, of which only the first is above
            // average.
            for (const int size : {30, 30, 30, 40}) cache.fill({size});
            cache.take(100 * kMiB);
            QCOMPARE(cache.reserved(), reserved * kMiB);
        }
    }

    // try_allocate_expandable_block and unmap_block
    void mapsAndUnmapsThePagesOfAnExpandableSegment() {
        Cache cache("expandable_segments:True");
        const auto first = cache.take(30 * kMiB);
        QCOMPARE(cache.reserved(), 40 * kMiB);
        const auto second = cache.take(45 * kMiB);
        QCOMPARE(cache.offsetOf(second), 30 * kMiB);
        QCOMPARE(cache.offsetOf(cache.take(2 * kMiB)), 75 * kMiB);
        QCOMPARE(cache.reserved(), 80 * kMiB);
        cache.free(second);
        cache.emptyCache();
        QCOMPARE(cache.reserved(), 60 * kMiB); // Only the page from 40 to 60 is wholly free.
        cache.free(first);
        QCOMPARE(cache.offsetOf(cache.take(70 * kMiB)), 0);
        QCOMPARE(cache.reserved(), 80 * kMiB);
        cache.take(1);
        QCOMPARE(cache.reserved(), 82 * kMiB);
    }

    // get_free_block
    void sparesTheEndOfAnExpandableSegment() {
        Cache cache("expandable_segments:True");
        const auto first = cache.take(30 * kMiB);
        cache.take(5 * kMiB);
        cache.free(first);
        QCOMPARE(cache.offsetOf(cache.take(4 * kMiB)), 0); // The 5 MiB at the end would fit better.
    }

    // release_cached_blocks
    void keepsAPrivatePoolUntilItsOwnerHasGone() {
        Cache cache;
        cache.setLimit(100 * kMiB);
        cache.fill({60}, Cache::PrivatePool);
        QVERIFY(cache.take(60 * kMiB) == 0);
        cache.fill({60}, Cache::PrivatePool);
        QCOMPARE(cache.reserved(), 60 * kMiB);
        cache.emptyCache(1);
        QCOMPARE(cache.reserved(), 0);
    }

    void turnsEventsIntoDemands() {
        ScriptedJob job;
        const auto held = job.at(1).allocate(20 * kMiB);
        job.holdBack(held);
        job.free(job.onStream(7).allocate(30 * kMiB));
        job.complete(held);
        job.inPool(1).allocate(40 * kMiB);
        const Workload workload = workloadIn(*job.finish());
        QCOMPARE(kindsOf(workload), std::vector({Demand::Allocate, Demand::HoldBack, Demand::Allocate,
                                                 Demand::Free, Demand::Complete, Demand::Allocate}));
        QCOMPARE(workload.demands[4].slot, workload.demands[0].slot);
        QCOMPARE(workload.slotCount, 2U);
        QCOMPARE(workload.demands[2].arena, 1);
        QCOMPARE(workload.privatePools, std::vector<std::uint16_t>({0, 0, 1}));
        QVERIFY(!workload.flaw);
    }

    void tellsEmptyCacheFromAForcedRelease() {
        for (const bool isForced : {false, true}) {
            ScriptedJob job;
            job.free(job.at(1).allocate(60 * kMiB));
            job.at(isForced ? 3 : 2).emptyCache();
            job.at(3).allocate(80 * kMiB);
            const Workload workload = workloadIn(*job.finish());
            QCOMPARE(workload.flushes.size(), isForced ? 1U : 0U);
            QCOMPARE(workload.demands[2].kind, isForced ? Demand::Allocate : Demand::EmptyCache);
        }
    }

    void predictsOtherSettingsAndDevices() {
        ScriptedJob job;
        growBatches(job);
        const RecordingPtr recording = job.finish();
        const WhatIf whatIf(*recording, cuda(0));
        QCOMPARE(whatIf.predict({}).peakReserved, 700 * kMiB);
        QVERIFY(!whatIf.predict({}).isEstimate());
        QCOMPARE(whatIf.predict({parseAllocConf("expandable_segments:True")}).peakReserved, 180 * kMiB);

        const Prediction tight = whatIf.predict({{}, 400 * kMiB});
        QCOMPARE(tight.peakReserved, 360 * kMiB);
        QCOMPARE(tight.retries, 1);
        QCOMPARE(tight.ooms(), 0);
        const Prediction tooSmall = whatIf.predict({{}, 150 * kMiB});
        QVERIFY(tooSmall.endsEarly);
        QCOMPARE(tooSmall.ooms(), 1);
        QCOMPARE(tooSmall.retries, 2);
        QCOMPARE(whatIf.memory().events[tooSmall.failures[0]].size, 160 * kMiB);
    }

    // malloc and alloc_block
    void collectsGarbageOnlyUnderACap() {
        ScriptedJob job;
        growBatches(job);
        const RecordingPtr recording = job.finish();
        const WhatIf whatIf(*recording, cuda(0));
        AllocatorSettings settings = parseAllocConf("garbage_collection_threshold:0.1");
        QCOMPARE(whatIf.predict({settings, 800 * kMiB}).peakReserved, 700 * kMiB);
        settings.memoryFraction = 0.5;
        QCOMPARE(whatIf.predict({settings, 800 * kMiB}).peakReserved, 180 * kMiB);
        QCOMPARE(whatIf.predict({settings, 800 * kMiB}).limit, 400 * kMiB);
        QVERIFY_THROWS_EXCEPTION(Error, whatIf.predict({settings}));
    }

    void admitsWhenTheModelMissesTheRecording() {
        ScriptedJob job;
        job.at(1).allocate(2 * kMiB); // PyTorch would have reserved 20 MiB.
        const RecordingPtr recording = job.finish();
        const Prediction prediction = WhatIf(*recording, cuda(0)).predict({});
        QVERIFY(prediction.mismatch);
        QVERIFY(lackOfReplay(*recording, kCpu) == Lack::Cache);
    }

    void advisesOnlyASettingThatClearlyHelps() {
        for (const int weights : {20, 6000}) {
            ScriptedJob job;
            job.allocate(weights * kMiB);
            growBatches(job);
            const RecordingPtr recording = job.finish();
            const Advice advice = adviceFrom(WhatIf(*recording, cuda(0)));
            QCOMPARE(advice.best.has_value(), weights == 20); // Beside 6000 MiB, 520 are less than a tenth.
            QVERIFY(!advice.best || advice.trials[*advice.best].scenario.settings.expandableSegments);
        }
    }

    void givesNoCreditForLosingTheCacheFromBeforeTheRecording() {
        ScriptedJob job(ScriptedJob::Start::Late);
        job.allocate(100 * kMiB);
        const auto cached = job.reserve(900 * kMiB);
        job.startRecording();
        job.steps(3, [&](int) { job.free(job.at(1).place(cached, 100 * kMiB)); });
        const RecordingPtr recording = job.finish();
        const WhatIf whatIf(*recording, cuda(0));
        QVERIFY(whatIf.predict({}).flaw == HistoryFlaw::StartsLate);
        QCOMPARE(whatIf.predict({}).peakReserved, 1000 * kMiB);
        QCOMPARE(whatIf.predictAfresh().peakReserved, 200 * kMiB);
        QVERIFY(!adviceFrom(whatIf).best);
    }
};

QTEST_APPLESS_MAIN(AllocatorTest)
#include "allocator_test.moc"
