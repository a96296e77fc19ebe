#include "capture/host/session/leak_watch.h"

#include "core/analysis/memory/host_growth.h"
#include "core/analysis/memory/leaks.h"

namespace vramscope {

bool LeakWatch::suspectsOne(const Store& store) {
    // A search reads every event, and the end of the capture waits for it.
    constexpr std::size_t kMostEvents = 20'000'000;
    if (search_.valid())
        return search_.wait_for(std::chrono::seconds(0)) == std::future_status::ready && search_.get();
    const Recording& recording = store.current();
    const std::size_t rounds = recording.steps().size();
    const std::size_t events = recording.eventCount();
    if (events > kMostEvents || (rounds > 0 ? rounds < nextRounds_ : events < nextEvents_)) return false;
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
