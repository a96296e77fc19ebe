// The words for the notices that come from the agent inside a job.
#include <fmt/core.h>

#include "core/present/words/notice_catalogue.h"
#include "core/present/words/notices.h"

namespace vramscope {
namespace {

/// The arguments are the oldest and newest minor version of PyTorch 2 that the agent knows, and the job's
/// major and minor version, which are 0 if it is too old to tell.
std::string unknownTorch(NoticeArguments a) {
    return fmt::format(
        "this vramscope knows PyTorch 2.{} to 2.{}, and the job has {}", a.number(0), a.number(1),
        a.number(2) > 0 ? fmt::format("PyTorch {}.{}", a.number(2), a.number(3)) : "an older one");
}

constexpr auto kAgentWordings = std::to_array<NoticeWording>({
    {"python_absent", "No stacks or modules: the job is not a Python program."},
    {"python_free_threaded", "No stacks or modules: free-threaded Python is not supported."},
    {"python_debug_build", "No stacks or modules: debug builds of Python are not supported."},
    {"python_too_old",
     [](NoticeArguments a) {
         return fmt::format("No stacks or modules: Python {} is not supported (3.{} and later are).",
                            a.text(0), a.number(1));
     }},
    {"python_no_api", "No stacks or modules: this interpreter does not export Python's C API."},
    {"python_unknown_layout",
     [](NoticeArguments a) {
         return fmt::format(
             "No stacks or modules: this build of Python {} lays its frames out in an unknown way.",
             a.text(0));
     }},
    {"python_newer",
     [](NoticeArguments a) {
         return fmt::format(
             "Python {} is newer than this vramscope. Stacks passed their test, but two calls in a row of "
             "one outermost module may show as one.",
             a.text(0));
     }},
    {"operators_unknown_torch",
     [](NoticeArguments a) { return fmt::format("No operators or steps: {}.", unknownTorch(a)); }},
    {"operators_could_deadlock",
     "No operators or steps: this PyTorch's RecordFunction callbacks could deadlock a child that the job "
     "forks."},
    {"operators_callbacks_fail",
     "No operators or steps: this PyTorch's RecordFunction callbacks do not work as expected."},
    {"backward_unknown_layout",
     "Backward work is not charged to modules: this PyTorch's RecordFunction layout is unknown."},
    {"shapes_unknown_layout", "No shapes: this PyTorch keeps them in a way that vramscope does not know."},
    {"flow_unknown_layout",
     "No data flow: vramscope does not know where this PyTorch's tensors keep their memory."},
    {"shapes_old_abi", "Shapes have no types: this PyTorch was built with the old C++ ABI."},
    {"cpu_hidden", "No CPU memory: this PyTorch was linked in a way that hides its CPU allocations."},
    {"cpu_borrowed",
     [](NoticeArguments a) {
         return fmt::format(
             "CPU totals leave out {} MiB of parameters that are mapped from a file, shared or borrowed.",
             a.number(0) >> 20);
     }},
    {"heap_tensors_left_out",
     [](NoticeArguments a) {
         return fmt::format(
             "CPU totals leave out up to {} older tensors, because counting them all would stall the job.",
             a.number(0));
     }},
    {"heap_oldest_left_out",
     "CPU totals leave out any tensors in the oldest part of the heap, because counting them all would stall "
     "the job."},
    {"heap_unread",
     "The capture ended before the job's Python heap had been read, so older CPU tensors and modules' names "
     "may be missing."},
    {"names_unread",
     "The capture ended while the job's Python heap was searched for new modules, so their names may be "
     "missing or lack their parents."},
    {"census_unsupported", "No census of owners: the objects of this Python or PyTorch cannot be read."},
    {"census_no_graphs",
     "This PyTorch is newer than vramscope, so autograd's graphs are not followed, and what they have saved "
     "has no owner."},
    {"census_no_room", "A census of owners is missing, because the job had no memory to spare for it."},
    {"census_no_gil",
     "A census of owners is missing, because the agent did not get Python's lock, the GIL, for long enough. "
     "One of the job's threads kept it, or a large heap was still being read after the attach."},
    {"cuda_no_reports", "No CUDA memory: this PyTorch's allocator reports nothing that can be hooked."},
    {"cuda_async_backend",
     "No CUDA memory: with the cudaMallocAsync backend, PyTorch does not report its allocations."},
    {"cuda_no_caching",
     "No CUDA memory: with PYTORCH_NO_CUDA_MEMORY_CACHING, PyTorch does not report its allocations."},
    {"cuda_unknown_torch",
     [](NoticeArguments a) {
         return fmt::format("No CUDA segments, streams or active bytes: {}.", unknownTorch(a));
     }},
    {"cuda_unknown_entries",
     "No CUDA segments, streams or active bytes: this PyTorch describes its allocations in a way that "
     "vramscope does not know. Allocated and reserved bytes are exact."},
    {"cuda_other_allocator",
     "CUDA memory is partial or missing: the job does not use PyTorch's native allocator, or libc10_cuda.so "
     "has no symbol table."},
    {"cuda_allocator_replaced",
     "No CUDA memory: the job has replaced PyTorch's allocator, and its own does not report allocations."},
    {"cuda_too_many_blocks",
     [](NoticeArguments a) {
         return fmt::format(
             "Active CUDA bytes and older blocks are unknown: listing the allocator's {} blocks would stall "
             "the job. Allocated and reserved bytes are exact.",
             a.number(0));
     }},
    {"other_gpu_untried",
     [](NoticeArguments a) {
         return fmt::format(
             "{} memory is untried on hardware. It has allocated and reserved bytes from the first change "
             "on, and there are no kernels.",
             a.text(0));
     }},
    {"other_gpu_no_reports",
     [](NoticeArguments a) {
         return fmt::format("No {} memory: this PyTorch's allocator reports nothing that can be hooked.",
                            a.text(0));
     }},
    {"census_over_budget",
     "A leak was suspected, but a census of owners would pause the job for longer than the budget allows. "
     "It waits for room, unless you ask for it."},
    {"cuda_unused", "No kernels: the job has not used a CUDA device."},
    {"cupti_given_up",
     "Kernels are missing from when the job started torch.profiler, or another user of CUPTI, until a second "
     "after it stopped. Only one can use CUPTI at a time."},
    {"cupti_not_found",
     [](NoticeArguments) { return fmt::format("No kernels: libcupti was not found. {}.", kCuptiAdvice); }},
    {"cupti_of_cuda_11", "No kernels: the job's CUPTI is from CUDA 11, and 12 or 13 is needed."},
    {"cupti_unknown_version",
     [](NoticeArguments a) {
         return fmt::format("No kernels: the job's CUPTI is not from CUDA 12 or 13 (API version {}).",
                            a.number(0));
     }},
    {"cupti_taken",
     "No kernels: another profiler, such as Nsight, holds CUPTI in this job, and only one can."},
    {"cupti_failed",
     [](NoticeArguments a) {
         return fmt::format("No kernels: CUPTI would not start ({}).",
                            a.text(0).empty() ? "unknown error" : a.text(0));
     }},
    {"cupti_needs_device_memory",
     "No kernels: CUPTI cannot keep its buffers in host memory on this GPU, and would take the job's device "
     "memory."},
    {"cupti_shutting_down", "No kernels: CUPTI is still shutting down after the last capture."},
    {"finalize_profiler_active", "CUPTI was not shut down: the job's torch.profiler is using it."},
    {"finalize_too_old",
     "CUPTI was not shut down: before CUDA 12.6, that can crash a job that uses CUDA graphs."},
    {"finalize_taken", "CUPTI was not shut down: another profiler in the job holds it."},
});
static_assert(wordsEachOnce(kAgentWordings, kAgentNoticeCodes), "Each code needs one wording.");

} // namespace

std::span<const NoticeWording> agentNoticeWordings() {
    return kAgentWordings;
}

} // namespace vramscope
