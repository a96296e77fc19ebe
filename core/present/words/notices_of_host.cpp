// The words for the notices that come from the process that records a job.
#include <fmt/core.h>

#include "core/present/words/notice_catalogue.h"
#include "core/present/words/notices.h"

namespace vramscope {
namespace {

/// The first argument is the number of processes, and the others are the ids of the first few.
std::string otherProcesses(NoticeArguments a) {
    std::string text = "Only one process of the command is recorded. Others that loaded PyTorch or CUDA:";
    std::int64_t listed = 0;
    for (std::size_t i = 1; i < a.size(); ++i, ++listed) text += fmt::format(" {}", a.number(i));
    return text + (a.number(0) > listed ? " and more." : ".");
}

/// The argument is the device.
std::string withoutNvml(NoticeArguments a, NoticeCode fault) {
    return fmt::format("Memory outside PyTorch is unknown: for {}, {}.", a.text(0), nvmlFaultText(fault));
}

constexpr auto kHostWordings = std::to_array<NoticeWording>({
    {"level_memory", "No operators, modules, stacks or kernels: this was recorded with --level memory."},
    {"torch_not_loaded", "No operators: the job has not loaded PyTorch."},
    {"window_for_memory", "No kernels: this is a window for memory."},
    {"budget_too_small",
     [](NoticeArguments a) {
         return fmt::format(
             "Keeping this job's totals alone may take the whole budget, so no more steps are sampled while "
             "that lasts. The agent estimates {:g}%, which on a fast processor is up to three times too "
             "much.",
             static_cast<double>(a.number(0)) / 100);
     }},
    {"budget_needs_torch", "No kernels or GPU memory: a budget needs PyTorch, which the job has not loaded."},
    {"no_worker",
     "No process of the command called a module, stepped an optimizer or used a GPU before the command "
     "ended, so this is the first that loaded PyTorch. Not followed are data loaders' workers, processes "
     "forked after CUDA has started, and those that outlive the command. Attach to such a process."},
    {"other_processes", otherProcesses},
    {"nothing_happened",
     "Nothing happened in this recording: the process ran no operator and allocated no tensor. It was idle "
     "or stuck, or its work is done by another process. `vramscope doctor` lists those that have loaded "
     "PyTorch."},
    {"records_rejected",
     [](NoticeArguments a) {
         return fmt::format("Skipped {} from the job with an impossible time or size.", a.count(0, "record"));
     }},
    {"cpu_estimate",
     "CPU totals are an estimate: of the tensors that predate the capture, only those that Python's objects "
     "lead to are counted. Newer ones are exact."},
    {"cuda_no_snapshot", "Active CUDA bytes are unknown: this PyTorch gave no snapshot of its allocator."},
    {"driver_memory_late",
     "Device memory counts only what cudaMalloc has handed out since the capture began."},
    {"kernels_untimed",
     [](NoticeArguments a) {
         return fmt::format("CUPTI gave no times for {} of the kernels and copies, so they are left out.",
                            formatCount(a.number(0)));
     }},
    {"census_in_part",
     [](NoticeArguments a) {
         return fmt::format(
             "A census ran out of time or memory, with {} objects read. What it did not reach, which is the "
             "oldest objects or the far ends of autograd's graphs, is listed under (native code).",
             a.number(0));
     }},
    {"census_skipped_data",
     [](NoticeArguments a) {
         return fmt::format(
             "To keep its pause short, a census skipped {} tuples and dicts that seemed to be plain data. A "
             "tensor that they keep, as through an array from .numpy(), is listed under (native code).",
             formatCount(a.number(0)));
     }},
    {"census_lost", "A census of owners is missing, because it did not arrive whole."},
    {"nvml_not_found", [](NoticeArguments a) { return withoutNvml(a, "nvml_not_found"); }},
    {"nvml_not_started", [](NoticeArguments a) { return withoutNvml(a, "nvml_not_started"); }},
    {"nvml_unknown_uuid", [](NoticeArguments a) { return withoutNvml(a, "nvml_unknown_uuid"); }},
    {"nvml_no_figures", [](NoticeArguments a) { return withoutNvml(a, "nvml_no_figures"); }},
    {"threads_unread",
     "The threads have no stacks: reading them needs the job's /proc/PID/mem, and a release build of Python "
     "3.10 to 3.15 with the GIL."},
    {"threads_only",
     [](NoticeArguments a) { return fmt::format("{} Only its threads were read.", a.text(0)); }},
    {"too_few_steps",
     [](NoticeArguments a) {
         return fmt::format("The capture ended before the job had done {}, so all of it was kept.",
                            a.count(0, "whole step"));
     }},
    {"full_of_events", "The capture ended because a recording can hold no more events. The job ran on."},
    {"full_without_file",
     "The capture ended because its file could not be written, and memory could hold no more. The job ran "
     "on."},
    {"job_closed_socket",
     "The recording ends where the job closed its file descriptors, or started another program with exec."},
    {"connection_lost",
     [](NoticeArguments a) {
         return fmt::format(
             "The connection to {} was lost. The recording holds what had arrived, and the job runs on.",
             a.text(0));
     }},
    {"stream_unreadable",
     [](NoticeArguments a) {
         return fmt::format(
             "The stream from {} {}. The recording holds what had arrived, and the job runs on.", a.text(0),
             a.text(1));
     }},
});
static_assert(wordsEachOnce(kHostWordings, kHostNoticeCodes), "Each code needs one wording.");

} // namespace

std::span<const NoticeWording> hostNoticeWordings() {
    return kHostWordings;
}

std::string nvmlFaultText(const NoticeCode& fault) {
    if (fault == "nvml_not_found")
        return "libnvidia-ml.so.1, which comes with NVIDIA's driver, was not found";
    if (fault == "nvml_not_started") return "NVML would not start; see whether nvidia-smi works";
    if (fault == "nvml_unknown_uuid") return "NVML does not know its UUID";
    return "NVML gives no memory figures, as on a machine whose GPU shares the CPU's memory";
}

} // namespace vramscope
