#pragma once

#include <map>
#include <vector>

#include "core/store/allocator_settings.h"
#include "core/store/notice.h"
#include "core/store/tables/tables.h"

namespace vramscope {

struct DeviceInfo {
    std::string name;
    std::string uuid;
    std::optional<std::int64_t> capacity;
    bool countsRetries = false;
    bool countsOoms = true;
    /// Its totals leave out an unknown amount that was there all along.
    bool isLowerBound = false;

    bool operator==(const DeviceInfo&) const = default;
};

/// A private pool of the caching allocator, as PyTorch names it.
using PoolId = std::array<std::int64_t, 2>;

inline constexpr const char* kNativeFormat = "vramscope";

/// What a format can give, for analyses that must not ask which format it was. Each importer states its own.
struct SourceTraits {
    /// A history of the allocator and a timeline of the same run can be joined.
    enum class Part : std::uint8_t { Whole, AllocatorHistory, Timeline };

    Part part = Part::Whole;
    bool seesEarlierCpuMemory = true; // Tensors from before the recording count.
    bool givesStreamsOfBlocks = true;
    bool listsAllPools = false;   // So that none means that there are none.
    bool isCollectiveLog = false; // It holds only collectives, and was written because the job was stuck.
    bool isMessageLog = false;    // It holds only what PyTorch printed about its memory.

    bool operator==(const SourceTraits&) const = default;
};

/// In a recording without times, event n takes place at n times this.
inline constexpr Duration kTick = kMicrosecond;

/// Topics that views look up, to explain an empty place.
namespace notice {
inline constexpr const char* kKernels = "kernels";
inline constexpr const char* kKernelGaps = "kernel_gaps";
inline constexpr const char* kOperators = "operators";
inline constexpr const char* kCpuEstimate = "cpu_estimate";
inline constexpr const char* kEmpty = "empty";
inline constexpr const char* kCensus = "census";
inline constexpr const char* kRanks = "ranks";
inline constexpr const char* kConnection = "connection";
} // namespace notice

inline constexpr double kMillionthsInPercent = 1e4;

/// The facts about a recording that are not rows, and that may change while it is live.
struct Metadata {
    std::string format = kNativeFormat;       // Of the file that was opened.
    std::string sourceFormat = kNativeFormat; // Of the file that it was first read from.
    SourceTraits source;
    std::string sourceName;
    std::string command;
    std::string host;
    std::optional<std::int64_t> pid;
    std::optional<std::int64_t> rank;
    std::optional<std::int64_t> worldSize;
    std::optional<std::int64_t> startUnixNs;
    /// For a merged recording: the name of each MemorySpace::process, such as "rank 3".
    std::vector<std::string> processes;
    std::map<std::string, std::string> versions; // "python", "torch", "cupti"
    // Whether they were looked for, which tells "none" from "unknown".
    bool hasOperators = false;
    bool hasKernels = false;
    bool hasMemory = true;
    bool hasLifetimes = true; // Frees say which block they end.
    bool hasTime = true;
    /// Overrides the usual preference among kinds of step.
    std::optional<StepKind> stepKind;
    std::optional<std::int64_t> budgetMillionths; // The slowdown that the capture was allowed.
    std::map<MemorySpace, DeviceInfo> devices;
    std::optional<AllocatorSettings> allocator;
    std::string allocConfVariable; // The one that the job was given its settings in, if that is known.
    bool jobHasEnded = false;
    /// A snapshot's events name their pool, as they do since PyTorch 2.13.
    bool eventsNamePools = false;
    std::vector<PoolId> pools;
    Notices notices;
    /// The file ends before its content does, as one that is still being written may. Not saved.
    bool isCutShort = false;
    /// A trace's unknown keys, each with its JSON. They can hold secrets, so this is empty unless asked for.
    std::map<std::string, std::string> userMetadata;

    std::optional<double> budgetPercent() const {
        if (!budgetMillionths) return std::nullopt;
        return static_cast<double>(*budgetMillionths) / kMillionthsInPercent;
    }

    /// Replaces what was said on the topic. An empty list withdraws the topic.
    void setNotice(const std::string& topic, std::vector<Notice> said) {
        if (said.empty()) {
            notices.erase(topic);
        } else {
            notices[topic] = std::move(said);
        }
    }
    bool isImported() const { return sourceFormat != kNativeFormat; }
    /// The GPU may have worked where the recording shows nothing, so its idle time cannot be judged.
    bool lacksSomeKernels() const {
        return hasKernels && (notices.contains(notice::kKernelGaps) ||
                              (!isImported() && notices.contains(notice::kKernels)));
    }
    bool isOfSeveralRanks() const { return notices.contains(notice::kRanks); }
    /// A file of this part can be joined with one of the other. A saved recording cannot.
    SourceTraits::Part joinablePart() const {
        return format == kNativeFormat ? SourceTraits::Part::Whole : source.part;
    }
    bool operator==(const Metadata&) const = default;
};

} // namespace vramscope
