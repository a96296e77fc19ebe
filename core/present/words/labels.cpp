#include "core/present/words/labels.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace vramscope {
namespace {

/// "rank 3 ", in a merged recording.
std::string processPrefix(const Recording& recording, MemorySpace space) {
    const std::vector<std::string>& names = recording.metadata.processes;
    return space.process < names.size() ? names[space.process] + " " : "";
}

std::string locationOf(std::string_view file, int line) {
    if (file.empty() || file == "??") return {};
    return line > 0 ? fmt::format("{}:{}", fileNameOf(file), line) : std::string(fileNameOf(file));
}

} // namespace

std::string barLabel(const Recording& recording, Label label, bool isKernel) {
    if (label.module()) return moduleName(recording, label.module());
    return isKernel ? shortKernelName(recording.text(label.name()))
                    : std::string(recording.text(label.name()));
}

std::string trackLabel(const Recording& recording, TrackId track) {
    const Track& row = recording.tracks[track];
    constexpr std::array kKinds{"Ranges", "Modules", "Operators", "Stream", "Runtime", "Python", "NVTX"};
    std::string label = kKinds[static_cast<std::size_t>(row.kind)];
    if (row.kind == TrackKind::Stream) label += " " + std::to_string(row.number);
    return fmt::format("{} · {}{}", label, processPrefix(recording, row.space), recording.text(row.name));
}

const char* phaseLabel(PhaseKind kind) {
    return kind == PhaseKind::Forward ? "forward" : kind == PhaseKind::Backward ? "backward" : "optimizer";
}

const char* stageLabel(StageKind kind) {
    constexpr std::array<const char*, kStageKinds> kLabels{
        "evaluation", "recomputation", "compilation", "data loading",  "saving",
        "request",    "prefill",       "decode",      "graph capture", "collector"};
    return kLabels[static_cast<std::size_t>(kind)];
}

const char* categoryLabel(MemoryCategory category) {
    constexpr std::array<const char*, static_cast<std::size_t>(MemoryCategory::Count)> kLabels{
        "unknown",    "parameter", "optimizer state", "input",   "temporary",
        "activation", "gradient",  "autograd detail", "KV cache"};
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
    return locationOf(recording.text(frame.file), frame.line);
}

std::string frameLabel(const Recording& recording, const StackNode& frame) {
    return siteLabel(siteOfFrame(recording, frame));
}

std::string siteLabel(const Site& site) {
    switch (site.kind) {
    case Site::Kind::UnknownInBackward:
        return "(backward, no stack)";
    case Site::Kind::Unknown:
        return "(no stack)";
    case Site::Kind::Older:
        return "(older than the recording)";
    case Site::Kind::Unsampled:
        return "(unsampled steps)";
    case Site::Kind::Operator:
        return site.function + " (no stack)";
    default:
        return (site.kind == Site::Kind::Python ? locationOf(site.file, site.line) + " " : "") +
               site.function + (site.isBackward ? " (backward)" : "");
    }
}

const char* labelOfAll(OwnerKind kind) {
    switch (kind) {
    case OwnerKind::Parameter:
        return "parameters";
    case OwnerKind::Buffer:
        return "buffers";
    case OwnerKind::Gradient:
        return "gradients";
    case OwnerKind::Optimizer:
        return "optimizer state";
    default:
        return nullptr;
    }
}

std::string groupLabel(const Recording& recording, const BlockGroup& group) {
    if (const auto* site = std::get_if<Site>(&group)) return siteLabel(*site);
    if (const auto* category = std::get_if<MemoryCategory>(&group)) return categoryLabel(*category);
    if (const auto* stream = std::get_if<StreamHandle>(&group)) return streamLabel(stream->value);
    if (const auto* owner = std::get_if<OwnerPath>(&group)) {
        if (!owner->path) return "(not alive at a census)";
        return std::string(recording.text(owner->path)) +
               (owner->kind != OwnerKind::Python ? std::string(" (") + labelOfAll(owner->kind) + ")" : "");
    }
    if (const auto* module = std::get_if<ModuleId>(&group))
        return *module ? moduleName(recording, *module) : "(outside any module)";
    return "(not listed in the recording)";
}

std::string spaceLabel(const Recording& recording, MemorySpace space) {
    const std::string prefix = processPrefix(recording, space);
    if (!prefix.empty()) space.process = 0;
    return prefix + spaceKey(space);
}

std::string groupLabel(const Recording& recording, const SegmentGroup& group) {
    return (group.pool != 0 ? poolLabel(recording, group.pool) + " · " : "") + streamLabel(group.stream) +
           (group.isSmall ? " · blocks up to 1 MiB" : " · large blocks");
}

std::string settingsLabel(const std::optional<AllocatorSettings>& settings) {
    return !settings ? "unknown settings" : settings->text.empty() ? "default settings" : settings->text;
}

const char* idleLabel(IdleCause cause) {
    constexpr std::array<const char*, static_cast<std::size_t>(IdleCause::Count)> kLabels{
        "waiting for data", "synchronising",          "allocating",     "a long operator",
        "launch overhead",  "code outside operators", "already queued", "launch not recorded"};
    return kLabels[static_cast<std::size_t>(cause)];
}

std::string describeIdle(const Recording& recording, const IdleGap& gap) {
    std::string text = idleLabel(gap.cause);
    if (!gap.activity) return text;
    const bool isNext = gap.cause == IdleCause::Launches || gap.cause == IdleCause::OtherCode;
    if (gap.cause != IdleCause::Data)
        text += (isNext ? ", before " : ", in ") + sliceName(recording, gap.activity);
    StackId frame = recording.slices[gap.activity].stack;
    while (frame && isLibraryFrame(recording, recording.stacks[frame]))
        frame = recording.stacks[frame].parent;
    return frame ? text + " at " + frameLabel(recording, recording.stacks[frame]) : text;
}

const char* pathLabel(PathCause cause) {
    constexpr std::array<const char*, static_cast<std::size_t>(PathCause::Count)> kLabels{
        "compute",
        "communication",
        "copies",
        "between kernels",
        "from launch to start",
        "operators on the CPU",
        "code outside operators",
        "waiting for data",
        "synchronising",
        "allocating",
        "collectives on the CPU",
        "compiling, saving or collecting"};
    return kLabels[static_cast<std::size_t>(cause)];
}

std::string pathLabel(const Recording& recording, PathPart part) {
    const std::string_view name = recording.text(part.name);
    if (name.empty()) return pathLabel(part.cause);
    return fmt::format("{}: {}", part.cause == PathCause::Operator ? "CPU" : pathLabel(part.cause),
                       part.cause <= PathCause::Communication ? shortKernelName(name)
                                                              : withoutTorchPrefixes(std::string(name)));
}

const char* driverWaitLabel(DriverWaitKind kind) {
    constexpr std::array<const char*, static_cast<std::size_t>(DriverWaitKind::Count)> kLabels{
        "waiting for a stream", "waiting for an event",         "waiting for the device",
        "a full launch queue",  "loading or compiling kernels", "its own work"};
    return kLabels[static_cast<std::size_t>(kind)];
}

std::string throttlesLabel(std::int64_t throttles) {
    constexpr std::array kLabels{"its power limit", "heat", "a hardware slowdown", "a clock setting"};
    std::vector<std::string> parts;
    for (std::size_t bit = 0; bit < kLabels.size(); ++bit) {
        if ((throttles >> bit & 1) != 0) parts.emplace_back(kLabels[bit]);
    }
    return joined(parts, " and ");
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
    const SpaceMemory& memory = recording.memory.at(block.space);
    const MemoryEventId end = memory.endOf(block.event);
    if (!end) return "still alive";
    const MemoryEvent made = memory.events[block.event], freed = memory.events[end];
    const bool isExact = made.action == MemoryAction::Alloc && freed.action != MemoryAction::Vanished;
    return isExact ? "alive for " + spanLabel(recording, freed.time - made.time) : "lifetime unknown";
}

std::vector<TrackId> tracksInDisplayOrder(const Recording& recording) {
    std::vector<TrackId> tracks;
    std::map<std::pair<int, std::int64_t>, std::int64_t> threadOrder;
    for (std::size_t i = 0; i < recording.tracks.size(); ++i) {
        if (recording.lanes[i].empty()) continue;
        tracks.emplace_back(i);
        const Track& track = recording.tracks[i];
        if (track.kind != TrackKind::Stream)
            threadOrder.emplace(track.thread(), recording.text(track.name) == kMainThreadName ? 0 : i + 1);
    }
    const auto key = [&](TrackId id) {
        const Track& track = recording.tracks[id];
        const bool isStream = track.kind == TrackKind::Stream;
        return std::tuple(!isStream, track.space, isStream ? track.number : threadOrder[track.thread()],
                          track.kind);
    };
    std::sort(tracks.begin(), tracks.end(), [&key](TrackId a, TrackId b) { return key(a) < key(b); });
    return tracks;
}

} // namespace vramscope
