// The one list of tables. A table comes after those that it refers to. Enumerators in rows are stored in .vrs
// files by number, so add new ones at the end.
#pragma once

#include <tuple>

#include "core/store/paging/paged_column.h"
#include "core/store/tables/census.h"
#include "core/store/tables/collective.h"
#include "core/store/tables/device_counters.h"
#include "core/store/tables/device_usage.h"
#include "core/store/tables/driver_wait.h"
#include "core/store/tables/gap.h"
#include "core/store/tables/gpu_work.h"
#include "core/store/tables/host_usage.h"
#include "core/store/tables/marker.h"
#include "core/store/tables/memory_event.h"
#include "core/store/tables/memory_report.h"
#include "core/store/tables/phase.h"
#include "core/store/tables/stage.h"
#include "core/store/tables/step.h"
#include "core/store/tables/tally.h"
#include "core/store/tables/tensor_use.h"
#include "core/store/tables/threads.h"

namespace vramscope {

/// A PagedColumn is for events, of which there may be more than fit in memory.
struct Tables {
    Column<std::string> strings;
    Column<StackNode> stacks;
    Column<Module> moduleUpdates;
    Column<Track> tracks;
    PagedColumn<Slice> slices;
    PagedColumn<GpuWork> gpuWork;
    Column<Step> stepCandidates;
    Column<Phase> phases;
    Column<Gap> gaps;
    Column<Marker> markers;
    Column<Census> censuses;
    Column<Owner> owners;
    Column<Share> shares;
    Column<Stage> stages;
    Column<LineOrigin> lineOrigins;
    Column<ThreadDump> threadDumps;
    Column<ThreadState> threads;
    Column<StackSample> samples;
    Column<ProcessGroup> processGroups;
    Column<Collective> collectives;
    Column<DriverWait> driverWaits;
    Column<Tally> tallies;
};

/// Each memory space has these for itself.
struct SpaceTables {
    PagedColumn<MemoryEvent> events;
    Column<DeviceUsage> usage;
    Column<HostUsage> resident; // Only in a process's CPU.
    Column<Holding> holdings;
    PagedColumn<TensorUse> uses;
    Column<DeviceCounters> counters;
    Column<MemoryReport> reports;
};

inline constexpr std::tuple kTables{
    &Tables::strings,        &Tables::stacks,      &Tables::moduleUpdates, &Tables::tracks,
    &Tables::slices,         &Tables::gpuWork,     &SpaceTables::events,   &SpaceTables::usage,
    &Tables::stepCandidates, &Tables::phases,      &Tables::gaps,          &Tables::markers,
    &SpaceTables::resident,  &Tables::censuses,    &Tables::owners,        &SpaceTables::holdings,
    &Tables::shares,         &Tables::stages,      &Tables::lineOrigins,   &SpaceTables::uses,
    &Tables::threadDumps,    &Tables::threads,     &Tables::samples,       &Tables::processGroups,
    &Tables::collectives,    &Tables::driverWaits, &SpaceTables::counters, &SpaceTables::reports,
    &Tables::tallies};

} // namespace vramscope
