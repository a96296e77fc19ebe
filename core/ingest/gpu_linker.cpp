#include "core/ingest/gpu_linker.h"

#include <utility>

namespace vramscope {

void GpuLinker::addLaunch(std::uint64_t correlation, Timestamp time, SliceId op, StackId stack) {
    // This is far more launches than a GPU can have queued, so older ones can be forgotten.
    constexpr std::size_t kRemembered = std::size_t{1} << 19;
    launches_[correlation] = {time, op, stack};
    launchOrder_.push_back(correlation);
    if (launchOrder_.size() > kRemembered) {
        launches_.erase(launchOrder_.front());
        launchOrder_.pop_front();
    }
}

std::optional<Timestamp> GpuLinker::launchTimeOf(std::uint64_t correlation) const {
    const auto launch = launches_.find(correlation);
    return launch != launches_.end() ? std::optional(launch->second.time) : std::nullopt;
}

void GpuLinker::addWork(GpuWork work, MemorySpace space, std::int64_t stream, std::uint64_t correlation) {
    if (const auto launch = launches_.find(correlation); launch != launches_.end()) {
        work.launched = launch->second.time;
        work.op = launch->second.op;
        work.stack = launch->second.stack;
    }
    addLinkedWork(work, space, stream);
}

void GpuLinker::addLinkedWork(GpuWork work, MemorySpace space, std::int64_t stream) {
    work.track = symbols_.streamTrack(space, stream);
    waiting_.push_back(work);
}

void GpuLinker::flush() {
    const auto startsEarlier = [](const GpuWork& a, const GpuWork& b) { return a.start < b.start; };
    if (!std::is_sorted(waiting_.begin(), waiting_.end(), startsEarlier))
        std::stable_sort(waiting_.begin(), waiting_.end(), startsEarlier);
    // It is taken out first, so that a row that is refused is not offered again.
    std::vector<GpuWork> batch = std::exchange(waiting_, {});
    for (GpuWork& work : batch) {
        work.lane = store_.freeLane(work.track, work.start);
        store_.add(work);
    }
    batch.clear();
    if (batch.capacity() <= kPageRows) waiting_ = std::move(batch);
}

} // namespace vramscope
