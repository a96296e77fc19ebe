#include "capture/host/decode/library_calls.h"

namespace vramscope {

SliceId LibraryCalls::begin(const Call& call, TrackKind track, SliceKind kind) {
    const TrackId id = builder_.symbols().threadTrack(track, call.thread);
    return builder_.store().add(Slice{.start = call.time,
                                      .name = call.name,
                                      .track = id,
                                      .stack = call.stack,
                                      .lane = builder_.store().freeLane(id, call.time),
                                      .kind = kind});
}

void LibraryCalls::beginCudaCall(const Call& call) {
    endCudaCall(call.thread, call.time);
    if (call.name) cudaCalls_[call.thread] = begin(call, TrackKind::Runtime, SliceKind::RuntimeCall);
}

void LibraryCalls::endCudaCall(ThreadId thread, Timestamp time) {
    if (const auto open = cudaCalls_.extract(thread)) builder_.store().endSlice(open.mapped(), time);
}

void LibraryCalls::beginRange(const Call& call, std::uint32_t domain, std::uint64_t id) {
    const SliceId slice = begin(call, TrackKind::Nvtx, SliceKind::Range);
    ranges_[keyOf(call.thread, domain, id)].push_back(slice);
}

void LibraryCalls::endRange(ThreadId thread, Timestamp time, std::uint32_t domain, std::uint64_t id) {
    const auto open = ranges_.find(keyOf(thread, domain, id));
    if (open == ranges_.end()) return;
    builder_.store().endSlice(open->second.back(), time);
    open->second.pop_back();
    if (open->second.empty()) ranges_.erase(open);
}

void LibraryCalls::interrupt(Timestamp time) {
    for (const auto& [thread, slice] : std::exchange(cudaCalls_, {})) builder_.store().endSlice(slice, time);
    for (const auto& [key, slices] : std::exchange(ranges_, {})) {
        for (const SliceId slice : slices) builder_.store().endSlice(slice, time);
    }
}

} // namespace vramscope
