#include "core/analysis/findings/retries.h"

#include "core/analysis/memory/moments.h"

namespace vramscope {

std::vector<Retries> Retries::find(Examination& exam) {
    const SpaceMemory& memory = exam.memory;
    const bool isCounted = exam.recording.deviceInfo(exam.space).countsRetries;
    // PyTorch counts a retry for each OOM too.
    std::int64_t ooms = std::ssize(memory.ooms);
    for (const MemoryReport& report : memory.reports) ooms = std::max(ooms, report.ooms);
    std::int64_t count = memory.retries - ooms;
    // Garbage collection releases segments as a retry does, so without a counter the two look alike.
    const auto& settings = exam.recording.metadata.allocator;
    if (isCounted ? count <= 0 : settings && settings->garbageCollectionThreshold > 0) return {};
    std::vector<Flush> flushes;
    if (const WhatIf* whatIf = exam.whatIf()) flushes = whatIf->workload().flushes;
    std::erase_if(flushes, [](const Flush& flush) { return flush.endsInOom; });
    if (!isCounted) count = std::ssize(flushes);
    if (count == 0) return {};

    const auto isRetry = [](const MemoryEvent& event) { return event.action == MemoryAction::Retry; };
    Retries retries{exam.placeAt(!flushes.empty() ? flushes[0].firstRelease : firstEvent(memory, isRetry)),
                    count, isCounted};
    if (!flushes.empty()) {
        retries.time = std::max<Timestamp>(0, retries.time - 1); // While the cache was still there.
        retries.isInSegments = true;
        retries.firstReleased = flushes[0].bytes;
    }
    retries.advice = exam.adviseOnSettings(retries.time);
    return {retries};
}

} // namespace vramscope
