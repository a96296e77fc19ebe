// The code of every notice, by where it arises. Each list has its words in the file of the same origin in
// core/present/words, which does not compile while a code lacks them. Codes are stored in .vrs files, so a
// released one keeps its name, its meaning and the order of its arguments.
//
// The agent includes this header, which therefore needs nothing but the standard library.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace vramscope {

/// From reading, joining and merging files.
inline constexpr auto kFileNoticeCodes = std::to_array<std::string_view>({
    // Any format
    "text",
    "gzip_cut_short",
    "gzip_damaged",
    "zstd_cut_short",
    "zstd_damaged",
    "unread",
    "page_holds_more",
    "json_cut_short",
    "json_repaired",
    // .vrs files
    "vrs_newer",
    "vrs_unfinished",
    "vrs_damaged",
    "vrs_damaged_without_end",
    "salvage_unknown",
    "salvage_missing",
    "salvage_refused",
    "salvage_gaps",
    // Memory snapshots
    "snapshot_empty",
    "snapshot_unknown_actions",
    "snapshot_conflicts",
    "snapshot_other_sizes",
    "snapshot_unlisted_segments",
    "snapshot_no_history",
    "snapshot_starts_late",
    "snapshot_unknown_padding",
    // Traces
    "trace_empty",
    "trace_events_left_out",
    "trace_counters_only",
    "trace_no_totals",
    "trace_misnested",
    "trace_paths_restored",
    "trace_work_moved",
    "trace_work_shortened",
    "trace_work_overlaps",
    "trace_calls_left_out",
    "trace_calls_shortened",
    "trace_bad_durations",
    "trace_lacks_zeros",
    "trace_keys_left_out",
    "trace_plain_ranges",
    "trace_ids_repeat",
    "device_work_left_out",
    "nsight_whole_graphs",
    "nsight_lacks",
    // Logs
    "log_figures",
    "log_repeats",
    "graph_csv",
    "graph_csv_rounded",
    "graph_csv_lines_left_out",
    "timeline_rows_left_out",
    "memory_tracker",
    "memory_tracker_retries",
    // PyTorch's flight recorder
    "flight_entries_left_out",
    "flight_cut_short",
    "flight_calls_left_behind",
    // Several files in one recording
    "join_no_overlap",
    "join_by_time",
    "member_left_out",
    "more_members_left_out",
    "other_iterations",
    "of_process",
    "ranks_by_clock",
    "ranks_without_clock",
    "ranks_summed",
});

/// From the process that records a job.
inline constexpr auto kHostNoticeCodes = std::to_array<std::string_view>({
    // What was recorded
    "level_memory",
    "torch_not_loaded",
    "window_for_memory",
    "budget_too_small",
    "budget_needs_torch",
    "no_worker",
    "other_processes",
    "nothing_happened",
    // How exact it is
    "records_rejected",
    "cpu_estimate",
    "cuda_no_snapshot",
    "driver_memory_late",
    "kernels_untimed",
    "census_in_part",
    "census_skipped_data",
    "census_lost",
    "nvml_not_found",
    "nvml_not_started",
    "nvml_unknown_uuid",
    "nvml_no_figures",
    "threads_unread",
    "threads_only",
    // How it ended
    "too_few_steps",
    "full_of_events",
    "full_without_file",
    "job_closed_socket",
    "connection_lost",
    "stream_unreadable",
});

/// From the agent inside a job.
inline constexpr auto kAgentNoticeCodes = std::to_array<std::string_view>({
    // Python's frames
    "python_absent",
    "python_free_threaded",
    "python_debug_build",
    "python_too_old",
    "python_no_api",
    "python_unknown_layout",
    "python_newer",
    // Operators
    "operators_unknown_torch",
    "operators_could_deadlock",
    "operators_callbacks_fail",
    "backward_unknown_layout",
    "shapes_unknown_layout",
    "shapes_old_abi",
    "flow_unknown_layout",
    // CPU memory
    "cpu_hidden",
    "cpu_borrowed",
    "heap_tensors_left_out",
    "heap_oldest_left_out",
    "heap_unread",
    "names_unread",
    "census_unsupported",
    "census_no_graphs",
    "census_no_room",
    "census_no_gil",
    "census_over_budget",
    // GPU memory
    "cuda_no_reports",
    "cuda_async_backend",
    "cuda_no_caching",
    "cuda_unknown_torch",
    "cuda_unknown_entries",
    "cuda_other_allocator",
    "cuda_allocator_replaced",
    "cuda_too_many_blocks",
    "other_gpu_untried",
    "other_gpu_no_reports",
    // Kernels
    "cuda_unused",
    "cupti_given_up",
    "cupti_not_found",
    "cupti_of_cuda_11",
    "cupti_unknown_version",
    "cupti_taken",
    "cupti_failed",
    "cupti_needs_device_memory",
    "cupti_shutting_down",
    "finalize_profiler_active",
    "finalize_too_old",
    "finalize_taken",
});

constexpr bool isListedNoticeCode(std::string_view name) {
    const auto isIn = [name](const auto& codes) {
        return std::find(codes.begin(), codes.end(), name) != codes.end();
    };
    return isIn(kFileNoticeCodes) || isIn(kHostNoticeCodes) || isIn(kAgentNoticeCodes);
}

/// One of the codes above. It is made from a literal, and a literal that is in no list does not compile.
class NoticeCode {
public:
    consteval NoticeCode(const char* name) : name_(name) {
        if (!isListedNoticeCode(name_)) addThisCodeToNoticeCodes();
    }

    constexpr std::string_view name() const { return name_; }
    bool operator==(const NoticeCode&) const = default;

private:
    /// Is never defined. Calling it stops the compiler, whose message then shows this name.
    static void addThisCodeToNoticeCodes();

    std::string_view name_;
};

} // namespace vramscope
