// The words for the notices that come from reading, joining and merging files.
#include <fmt/core.h>

#include "core/present/words/notice_catalogue.h"

namespace vramscope {
namespace {

std::string damagedFile(NoticeArguments a, const char* ending) {
    return fmt::format("The file is damaged at byte {} ({}){}{}. All that is intact was read.", a.number(0),
                       a.text(1), a.number(2) > 0 ? " and in " + a.count(2, "more place") : "", ending);
}

/// The arguments are pairs of a count and a table's noun.
std::string missingRows(NoticeArguments a) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i + 1 < a.size(); i += 2) parts.push_back(a.count(i, a.text(i + 1)));
    return fmt::format("Missing are {}.", joined(parts, ", "));
}

/// A noun, and what follows its plural.
using CountedThing = std::pair<const char*, const char*>;

/// Each argument counts the thing in the same place. Those that count none are left out.
std::vector<std::string> countedThings(NoticeArguments a, std::initializer_list<CountedThing> things) {
    std::vector<std::string> parts;
    std::size_t place = 0;
    for (const auto& [noun, rest] : things) {
        if (a.number(place) > 0) parts.push_back(a.count(place, noun) + rest);
        ++place;
    }
    return parts;
}

/// The arguments are in the order of json::Repair.
std::string repairedJson(NoticeArguments a) {
    const std::vector<std::string> parts =
        countedThings(a, {
                             {"string", " with unescaped quotes"},
                             {"string", " with a missing or wrong quote"},
                             {"string", " with unescaped backslashes"},
                             {"string", " with raw line breaks or control characters"},
                             {"string", " with broken UTF-8"},
                             {"bare word", " in place of a value"},
                             {"malformed number", ""},
                             {"missing value", ""},
                             {"missing or extra separator", ""},
                             {"missing or extra bracket", ""},
                             {"piece", " of stray text, left out"},
                         });
    return fmt::format("The JSON is invalid and was repaired: {}.", joined(parts, "; "));
}

std::string eventsLeftOut(NoticeArguments a) {
    const std::vector<std::string> parts =
        countedThings(a, {{"event", " with no usable kind, time or size"},
                          {"event", " of a kind that torch.profiler does not write"}});
    return fmt::format("Left out {}.", joined(parts, " and "));
}

std::string damagedPacking(NoticeArguments a, const char* packing) {
    return fmt::format("The file may be incomplete or wrong: its {} data is damaged ({}).", packing,
                       a.text(0).empty() ? "no cause given" : a.text(0));
}

/// For the arguments of an Unread.
std::string namedThings(NoticeArguments a) {
    std::vector<std::string> parts;
    for (std::size_t i = 1; i + 2 < a.size(); i += 3)
        parts.push_back(a.count(i, a.text(i + 1)) +
                        (a.text(i + 2).empty() ? "" : " \"" + a.text(i + 2) + "\""));
    if (a.number(0) > 0) parts.push_back("and " + formatCount(a.number(0)) + " more");
    return joined(parts, ", ");
}

constexpr auto kFileWordings = std::to_array<NoticeWording>({
    {"text", [](NoticeArguments a) { return a.text(0); }},
    {"gzip_cut_short", "The file may be incomplete or wrong: its gzip data is cut short."},
    {"gzip_damaged", [](NoticeArguments a) { return damagedPacking(a, "gzip"); }},
    {"zstd_cut_short", "The file may be incomplete or wrong: its zstd data is cut short."},
    {"zstd_damaged", [](NoticeArguments a) { return damagedPacking(a, "zstd"); }},
    {"unread", [](NoticeArguments a) { return fmt::format("Not understood, and left out: {}.", namedThings(a)); }},
    {"page_holds_more", "The page holds more snapshots than the first, which is the one that was read."},
    {"json_cut_short", "The file is cut short, and was read as far as it goes. Totals may be too low."},
    {"json_repaired", repairedJson},
    {"vrs_unfinished",
     [](NoticeArguments a) {
         return fmt::format(
             "The file is unfinished (it was cut short, its recorder was killed, or it is still being "
             "written). What could be read reaches {} and may be incomplete near its end.",
             formatDuration(a.number(0)));
     }},
    {"vrs_damaged", [](NoticeArguments a) { return damagedFile(a, ""); }},
    {"vrs_damaged_without_end", [](NoticeArguments a) { return damagedFile(a, ", and lacks its end"); }},
    {"vrs_newer", "A newer vramscope wrote this file. Any table or column that it added is left out."},
    {"salvage_unknown", "What that part held is not known."},
    {"salvage_missing", missingRows},
    {"salvage_refused",
     [](NoticeArguments a) { return fmt::format("Left out {}.", a.count(0, "impossible row")); }},
    {"salvage_gaps",
     [](NoticeArguments a) {
         return fmt::format(
             "The gaps, between {} and {}, are hatched. Totals over them are too low, and a peak or a block "
             "inside one is missing.",
             formatMoment(a.number(0)), formatMoment(a.number(1)));
     }},
    {"snapshot_empty", "This snapshot is empty: the job held no GPU memory and had recorded no history."},
    {"snapshot_unknown_actions",
     [](NoticeArguments a) {
         return fmt::format("Left out {} with an action that this version does not know.",
                            a.count(0, "event"));
     }},
    {"snapshot_conflicts",
     [](NoticeArguments a) {
         return fmt::format(
             "The history of {} and its final state disagree about {}. Recording may have stopped before the "
             "dump, or skipped some actions. The curves follow the history, and end on the final state.",
             a.text(0), a.count(1, "event"));
     }},
    {"snapshot_other_sizes",
     [](NoticeArguments a) {
         return fmt::format(
             "The blocks of {} are not sized as PyTorch's CUDA allocator sizes them under the final "
             "settings, which may have changed on the way. Where the file gives no block size, allocated "
             "bytes are the requested bytes, and may be too low.",
             a.text(0));
     }},
    {"snapshot_unlisted_segments",
     [](NoticeArguments a) {
         return fmt::format(
             "The history of {} has blocks in segments that it never lists, as with skip_actions, so "
             "reserved bytes are too low.",
             a.text(0));
     }},
    {"snapshot_no_history",
     [](NoticeArguments a) {
         return fmt::format(
             "This snapshot has no history for {}, so its peaks are those at the dump. To record one, call "
             "torch.cuda.memory._record_memory_history() early in the job.",
             a.text(0));
     }},
    {"snapshot_starts_late",
     [](NoticeArguments a) {
         return fmt::format(
             "The history of {} starts with memory already in use, so an earlier peak is not in it.",
             a.text(0));
     }},
    {"snapshot_unknown_padding",
     [](NoticeArguments a) {
         return fmt::format("Allocated bytes may be up to {} too low, since the padding of {} is unknown.",
                            formatBytes(a.number(0)), a.count(1, "older block"));
     }},
    {"trace_empty", "This trace holds no events. Was the profiler's schedule ever active?"},
    {"trace_events_left_out", eventsLeftOut},
    {"trace_counters_only", "This trace has hardware counters in place of kernels, and so no kernel times."},
    {"trace_no_totals",
     "This trace gives changes in memory but no totals, so the curves leave out all that was allocated "
     "throughout."},
    {"trace_misnested",
     [](NoticeArguments a) {
         return fmt::format("Shortened {} that partly overlapped another on the same thread.",
                            a.count(0, "operator"));
     }},
    {"trace_paths_restored",
     [](NoticeArguments a) {
         return fmt::format("Restored the backslashes of {} that read as escapes.",
                            a.count(0, "Windows path"));
     }},
    {"trace_work_moved",
     [](NoticeArguments a) {
         return fmt::format(
             "Moved {} stamped at time 0 or outside the capture to the time of the launch, or else to the "
             "start.",
             a.count(0, "GPU event"));
     }},
    {"trace_work_shortened",
     [](NoticeArguments a) {
         return fmt::format("Shortened {} that ran far past the end of the capture.",
                            a.count(0, "GPU event"));
     }},
    {"trace_work_overlaps",
     [](NoticeArguments a) {
         return fmt::format(
             "Found {} running into the next on the same stream, so kernel times add up to more than the "
             "busy time.",
             a.count(0, "GPU event"));
     }},
    {"trace_calls_left_out",
     [](NoticeArguments a) {
         return fmt::format("Left out {} stamped at time 0 or far outside the capture.",
                            a.count(0, "CPU event"));
     }},
    {"trace_calls_shortened",
     [](NoticeArguments a) {
         return fmt::format("Shortened {} that ran far past the end of the capture.",
                            a.count(0, "CPU event"));
     }},
    {"trace_bad_durations",
     [](NoticeArguments a) {
         return fmt::format("Took {} as 0.", a.count(0, "negative or unreadable duration"));
     }},
    {"trace_lacks_zeros",
     "Its fractions of a microsecond seem to lack their leading zeros, as in PyTorch builds of March 2024, "
     "so times may be up to 0.9 µs too high."},
    {"trace_keys_left_out",
     [](NoticeArguments a) {
         return fmt::format("Left out the trace's own metadata, which --keep-metadata keeps: {}.", namedThings(a));
     }},
    {"trace_plain_ranges",
     [](NoticeArguments a) {
         return fmt::format("Not understood, and shown as plain ranges that count neither as operators nor as GPU work: {}.",
                            namedThings(a));
     }},
    {"trace_ids_repeat",
     [](NoticeArguments a) {
         return fmt::format("Several processes in this trace share {}, and nothing says whose GPU work is whose. That work "
                            "is linked to no operator. Open a folder of the ranks' own traces instead.",
                            a.count(0, "id"));
     }},
    {"device_work_left_out",
     [](NoticeArguments a) {
         return fmt::format("The device did work that is not understood, so its idle time is too high. Left out: {}.",
                            namedThings(a));
     }},
    {"nsight_whole_graphs",
     [](NoticeArguments a) {
         return fmt::format("The kernels in {} of CUDA graphs were not traced, so the GPU's idle time is too high. Profile "
                            "with `nsys profile --cuda-graph-trace=node`.",
                            a.count(0, "replay"));
     }},
    {"nsight_lacks",
     [](NoticeArguments a) {
         return fmt::format("The export lacks {}. What rests on that is missing here, or too low.", a.text(0));
     }},
    {"log_figures", "A log's figures are rounded, and it shows nothing between its messages."},
    {"log_repeats",
     [](NoticeArguments a) {
         return fmt::format("Left out {} with the very figures of an earlier one.", a.count(0, "error"));
     }},
    {"graph_csv",
     "Figures are the highest among the ranks, on a device that the file does not name. DeepSpeed's include "
     "memory outside PyTorch; those of profile_graph do not."},
    {"graph_csv_rounded",
     [](NoticeArguments a) {
         return fmt::format("A spreadsheet has rounded {}, as in 1.23E+09, so the figures are approximate.",
                            a.count(0, "value"));
     }},
    {"graph_csv_lines_left_out",
     [](NoticeArguments a) {
         return fmt::format("Left out {} with a note, a total or part of a row.", a.count(0, "line"));
     }},
    {"timeline_rows_left_out",
     [](NoticeArguments a) {
         return fmt::format("Left out {}, so later totals may be off.", a.count(0, "malformed row"));
     }},
    {"memory_tracker",
     "MemoryTracker samples memory after each operator, so peaks inside one are missing and its bytes are "
     "net of frees. It names backward and optimizer work after the last forward module."},
    {"memory_tracker_retries", "Its retries are counted from the start of the process."},
    {"flight_entries_left_out",
     [](NoticeArguments a) {
         return fmt::format("Left out {} with no process group, name or sequence number.",
                            a.count(0, "collective"));
     }},
    {"flight_cut_short",
     "This flight recorder dump is cut short or damaged, so its rank's latest collectives are unknown."},
    {"flight_calls_left_behind",
     [](NoticeArguments a) {
         return fmt::format("Left out {} that gloo never finished, but that the rank has gone on from.",
                            a.count(0, "collective"));
     }},
    {"member_left_out",
     [](NoticeArguments a) {
         const std::string reason = a.text(0).empty() ? "a file" : a.text(0);
         return "Left out: " + reason + (reason.ends_with('.') ? "" : ".");
     }},
    {"more_members_left_out",
     [](NoticeArguments a) { return fmt::format("Left out {} too.", a.count(0, "more file")); }},
    {"other_iterations",
     [](NoticeArguments a) {
         return fmt::format("This is only \"{}\". Left out {}, which can be opened as ARCHIVE/NAME.", a.text(0),
                            a.count(1, "other recording"));
     }},
    {"join_no_overlap",
     [](NoticeArguments a) {
         return fmt::format(
             "The snapshot's history and the trace do not overlap: they are {} apart. Memory in between is "
             "unknown.",
             formatDuration(a.number(0)));
     }},
    {"join_by_time",
     [](NoticeArguments a) {
         return fmt::format(
             "The trace has no memory event for {}, so operators were matched by time. Bytes by operator are "
             "an estimate; profile_memory=True makes them exact.",
             a.count(0, "allocation"));
     }},
    {"of_process", [](NoticeArguments a) { return a.text(0) + ":"; }},
    {"ranks_by_clock", "The ranks are placed by their machines' clocks, which may differ."},
    {"ranks_without_clock", "The files share no clock, so the ranks are shown as starting together."},
    {"ranks_summed",
     [](NoticeArguments a) {
         return fmt::format(
             "Steps are those of {}. Operators, kernels and modules are summed over the ranks.", a.text(0));
     }},
});
static_assert(wordsEachOnce(kFileWordings, kFileNoticeCodes), "Each code needs one wording.");

} // namespace

std::span<const NoticeWording> fileNoticeWordings() {
    return kFileWordings;
}

} // namespace vramscope
