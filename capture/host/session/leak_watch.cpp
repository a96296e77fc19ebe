#include "capture/host/session/leak_watch.h"

#include "core/analysis/memory/host_growth.h"
#include "core/analysis/memory/leaks.h"

namespace vramscope {

namespace {

std::int64_t levelOf(const SpaceMemory& memory) {
    return std::max(memory.peak.allocated, memory.resident.empty() ? 0 : memory.resident.back().anonymous);
}

} // namespace

// A leak that begins after days would otherwise wait as long again.
bool LeakWatch::hasGrownUnderBudget(const Recording& recording) {
    constexpr std::int64_t kByOneIn = 16, kLooksInAge = 100;
    const Duration age = recording.range.end;
    return recording.isSampled() && age - lastLook_ > std::max(5 * kSecond, age / kLooksInAge) &&
           std::ranges::any_of(recording.memory, [this](const auto& entry) {
               const std::int64_t before = levels_[entry.first];
               return levelOf(entry.second) > before + before / kByOneIn;
           });
}

bool LeakWatch::suspectsOne(const Store& store) {
    // A search reads every event, and the end of the capture waits for it.
    constexpr std::size_t kMostEvents = 20'000'000;
    if (search_.valid())
        return search_.wait_for(std::chrono::seconds(0)) == std::future_status::ready && search_.get();
    const Recording& recording = store.current();
    const std::size_t rounds = recording.steps().size();
    const std::size_t events = recording.eventCount();
    const bool hasDoubled =
        events <= kMostEvents && (rounds > 0 ? rounds >= nextRounds_ : events >= nextEvents_);
    if (!hasDoubled && !hasGrownUnderBudget(recording)) return false;
    lastLook_ = recording.range.end;
    for (const auto& [space, memory] : recording.memory) levels_[space] = levelOf(memory);
    nextRounds_ = std::max(nextRounds_, 2 * rounds);
    nextEvents_ = 2 * events;
    search_ = worker_.run(
        [snapshot = store.snapshot()] {
            return std::ranges::any_of(snapshot->memory, [&](const auto& entry) {
                const SpaceMemory& memory = entry.second;
                return (!memory.events.empty() && !findLeaks(*snapshot, memory).empty()) ||
                       hostGrowthOf(*snapshot, memory).value_or(HostGrowth()).isSteady;
            });
        },
        nullptr);
    return false;
}

} // namespace vramscope
