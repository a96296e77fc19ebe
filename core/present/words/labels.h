// What to call things on screen and in reports.
#pragma once

#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/segment_map.h"
#include "core/analysis/path/graph.h"
#include "core/analysis/query/names.h"
#include "core/analysis/query/selection.h"
#include "core/analysis/time/idle_gaps.h"
#include "core/store/recording.h"

namespace vramscope {

std::string barLabel(const Recording& recording, Label label, bool isKernel);
std::string trackLabel(const Recording& recording, TrackId track);
const char* phaseLabel(PhaseKind kind);
const char* stageLabel(StageKind kind);
const char* categoryLabel(MemoryCategory category);
/// "parameters", for all such owners of one model. Null for a kind whose owners are shown one by one.
const char* labelOfAll(OwnerKind kind);
std::string streamLabel(std::uint64_t handle);
/// "private pool (0, 1)"
std::string poolLabel(const Recording& recording, std::uint16_t pool);
/// "model.py:120", or nothing for a frame with no file.
std::string frameLocation(const Recording& recording, const StackNode& frame);
/// "model.py:120 forward", or a native function's short name.
std::string frameLabel(const Recording& recording, const StackNode& frame);
/// The same, or without a stack what is known in its place. Two sites may have the same label.
std::string siteLabel(const Site& site);
std::string groupLabel(const Recording& recording, const BlockGroup& group);
/// "cuda:0", or in a merged recording "rank 3 cuda:0".
std::string spaceLabel(const Recording& recording, MemorySpace space);
/// "default stream · large blocks"
std::string groupLabel(const Recording& recording, const SegmentGroup& group);

/// "default settings", or the job's own.
std::string settingsLabel(const std::optional<AllocatorSettings>& settings);

const char* idleLabel(IdleCause cause);
const char* pathLabel(PathCause cause);
/// "compute: gemm_kernel", or only the cause.
std::string pathLabel(const Recording& recording, PathPart part);
const char* driverWaitLabel(DriverWaitKind kind);
/// "its power limit and heat", for the bits of DeviceCounters::Throttle.
std::string throttlesLabel(std::int64_t throttles);
/// "waiting for data", or "synchronising, in aten::item at train.py:40 step".
std::string describeIdle(const Recording& recording, const IdleGap& gap);
/// "412 ms", or in a recording without times "412 events".
std::string spanLabel(const Recording& recording, Duration span);
/// "14.733935 s", or in a recording without times "#412".
std::string momentLabel(const Recording& recording, Timestamp time);
/// "alive for 412 ms", "still alive" or "lifetime unknown".
std::string lifetimeLabel(const Recording& recording, const MemoryEventRef& block);

/// GPU streams first, so that a small window still shows them. Then the main thread and the others, each with
/// its ranges, modules, operators, runtime calls and Python calls.
std::vector<TrackId> tracksInDisplayOrder(const Recording& recording);

} // namespace vramscope
