#include "core/analysis/labels.h"

namespace vramscope {

std::string moduleLabel(const Recording& recording, ModuleId module) {
    const Module& row = recording.modules[module.index()];
    const std::string_view path = recording.text(row.path);
    return std::string(path.empty() ? recording.text(row.className) : path);
}

std::string sliceLabel(const Recording& recording, SliceId slice) {
    const Slice& row = recording.slices[slice];
    return row.isModule() ? moduleLabel(recording, row.module) : std::string(recording.text(row.name));
}

std::string trackLabel(const Recording& recording, TrackId track) {
    const Track& row = recording.tracks[track];
    constexpr std::array kKinds{"Ranges", "Modules", "Operators", "Stream"};
    std::string label = kKinds[static_cast<std::size_t>(row.kind)];
    if (row.kind == TrackKind::Stream) label += " " + std::to_string(row.number);
    return (label + " · ").append(recording.text(row.name));
}

const char* phaseLabel(PhaseKind kind) {
    return kind == PhaseKind::Forward ? "forward" : kind == PhaseKind::Backward ? "backward" : "optimizer";
}

std::vector<TrackId> tracksInDisplayOrder(const Recording& recording) {
    std::vector<TrackId> tracks;
    std::map<std::int64_t, std::int64_t> threadOrder;
    for (std::size_t i = 0; i < recording.tracks.size(); ++i) {
        if (recording.lanes[i].empty()) continue;
        tracks.emplace_back(i);
        const Track& track = recording.tracks[i];
        if (track.kind != TrackKind::Stream)
            threadOrder.emplace(track.number, recording.text(track.name) == "main" ? 0 : i + 1);
    }
    const auto key = [&](TrackId id) {
        const Track& track = recording.tracks[id];
        const bool isStream = track.kind == TrackKind::Stream;
        return std::tuple(!isStream, track.device, isStream ? track.number : threadOrder[track.number],
                          track.kind);
    };
    std::sort(tracks.begin(), tracks.end(), [&key](TrackId a, TrackId b) { return key(a) < key(b); });
    return tracks;
}

} // namespace vramscope
