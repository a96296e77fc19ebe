#include "core/analysis/labels.h"

#include "core/base/text.h"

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

std::string barLabel(const Recording& recording, Label label, bool isKernel) {
    if (label.module()) return moduleLabel(recording, label.module());
    return isKernel ? shortKernelName(recording.text(label.name()))
                    : std::string(recording.text(label.name()));
}

std::string trackLabel(const Recording& recording, TrackId track) {
    const Track& row = recording.tracks[track];
    constexpr std::array kKinds{"Ranges", "Modules", "Operators", "Stream", "Runtime", "Python"};
    std::string label = kKinds[static_cast<std::size_t>(row.kind)];
    if (row.kind == TrackKind::Stream) label += " " + std::to_string(row.number);
    return (label + " · ").append(recording.text(row.name));
}

const char* phaseLabel(PhaseKind kind) {
    return kind == PhaseKind::Forward ? "forward" : kind == PhaseKind::Backward ? "backward" : "optimizer";
}

const char* categoryLabel(MemoryCategory category) {
    constexpr std::array<const char*, static_cast<std::size_t>(MemoryCategory::Count)> kLabels{
        "unknown",   "parameter",  "optimizer state", "input",
        "temporary", "activation", "gradient",        "autograd detail"};
    return kLabels[static_cast<std::size_t>(category)];
}

std::string streamLabel(std::uint64_t handle) {
    return handle == 0 ? "default stream" : "stream " + formatAddress(handle);
}

std::string poolLabel(const Recording& recording, std::uint16_t pool) {
    if (pool == 0 || pool > recording.metadata.pools.size())
        return pool == 0 ? "default pool" : "a private pool";
    const PoolId& id = recording.metadata.pools[pool - 1];
    return "private pool (" + std::to_string(id[0]) + ", " + std::to_string(id[1]) + ")";
}

std::string frameLocation(const Recording& recording, const StackNode& frame) {
    const std::string_view file = recording.text(frame.file);
    if (file.empty() || file == "??") return {};
    return std::string(file.substr(file.find_last_of("/\\") + 1)) +
           (frame.line > 0 ? ":" + std::to_string(frame.line) : "");
}

std::string spanLabel(const Recording& recording, Duration span) {
    if (recording.metadata.hasTime) return formatDuration(span);
    return formatCount(span / kTick, recording.metadata.hasOperators ? "operator" : "event");
}

std::string momentLabel(const Recording& recording, Timestamp time) {
    return recording.metadata.hasTime ? formatMoment(time) : "#" + formatCount(time / kTick);
}

std::string lifetimeLabel(const Recording& recording, const MemoryEventRef& block) {
    if (!recording.metadata.hasLifetimes) return "lifetime unknown";
    const DeviceMemory& memory = recording.memory.at(block.device);
    const MemoryEventId end = memory.endOf(block.event);
    if (!end) return "still alive";
    const MemoryEvent made = memory.events[block.event], freed = memory.events[end];
    const bool isExact = made.action == MemoryAction::Alloc && freed.action != MemoryAction::Vanished;
    return isExact ? "alive for " + spanLabel(recording, freed.time - made.time) : "lifetime unknown";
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
