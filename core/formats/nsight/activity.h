// The tables of kernels, copies, CUDA calls and NVTX ranges in an export of Nsight Systems.
#pragma once

#include <deque>
#include <map>

#include "core/base/progress.h"
#include "core/formats/nsight/string_table.h"
#include "core/formats/trace/trace.h"

namespace vramscope::nsight {

inline constexpr const char* kKernelTable = "CUPTI_ACTIVITY_KIND_KERNEL";
inline constexpr const char* kCopyTable = "CUPTI_ACTIVITY_KIND_MEMCPY";
inline constexpr const char* kMemsetTable = "CUPTI_ACTIVITY_KIND_MEMSET";
inline constexpr const char* kCallTable = "CUPTI_ACTIVITY_KIND_RUNTIME";
inline constexpr const char* kNvtxTable = "NVTX_EVENTS";
inline constexpr std::array kActivityTables{kKernelTable, kCopyTable, kMemsetTable, kCallTable, kNvtxTable};

/// A global id has the thread in its low bits, and above them the process and the machine.
inline constexpr int kThreadBits = 24;
inline constexpr std::int64_t kLowBits = (std::int64_t{1} << kThreadBits) - 1;

/// Some of a table's rows, which can be read beside the others.
struct Stretch {
    std::string table;
    std::int64_t firstRow, lastRow;
};

struct Activity {
    std::map<std::int64_t, trace::Trace> processes; // By global id, without the thread's bits.
    std::deque<std::string> strings;                // Those of the traces.
    Unread unread;
};

/// An NVTX range that was never closed ends at kNever. Throws Unreadable and Cancelled.
Activity readStretch(const std::string& path, const Stretch& stretch, const StringTable::Rows& stringRows,
                     Progress& progress);

} // namespace vramscope::nsight
