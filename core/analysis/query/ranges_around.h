#pragma once

#include "core/store/lane_view.h"

namespace vramscope {

/// The shortest NVTX range that covers most of `range`, on any thread.
inline SliceId nvtxRangeAround(const Recording& recording, TimeRange range) {
    SliceId found;
    for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
        if (recording.tracks[track].kind != TrackKind::Nvtx) continue;
        for (std::size_t level = 0; level < recording.lanes[track].size(); ++level) {
            const LaneView lane(recording, TrackId(track), level);
            const std::size_t at = lane.firstReaching(range.start + range.duration() / 2);
            if (at == lane.size() || 2 * range.overlap(lane[at].range) <= range.duration()) continue;
            const SliceId id(lane.rowAt(at));
            if (!found || recording.rangeOf(id).duration() < recording.rangeOf(found).duration()) found = id;
        }
    }
    return found;
}

} // namespace vramscope
