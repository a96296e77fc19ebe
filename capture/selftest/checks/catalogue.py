"""Every check, in an order that lets the most of them share a job."""

from collections.abc import Callable
from dataclasses import dataclass

from checks import clock, cpu, gpu_memory, harm, kernels, own_profiler, owners, time_sources, ways_to_capture
from driver.experiments import Experiments


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Experiments], str]
    workloads: tuple[str, ...] = ()  # The workloads that the shared experiments must run for this check.
    needs_gpu: bool = False


def on_gpu(name: str, run: Callable[[Experiments], str], *workloads: str) -> Check:
    return Check(name, run, workloads, needs_gpu=True)


def kernels_of(name: str, workload: str) -> Check:
    return on_gpu(name, kernels.equal_to_twin(workload), workload)


CHECKS = [
    Check("cpu-operators", cpu.operators, ("cpu-training",)),
    Check("cpu-memory", cpu.memory, ("cpu-training",)),
    Check("stacks", cpu.stacks, ("stacks",)),
    Check("threads", time_sources.threads, ("stacks",)),
    Check("cpu-owners", owners.cpu_owners, ("cpu-owners",)),
    on_gpu("owners", owners.owners, "owners"),
    on_gpu("memory", gpu_memory.memory, "memory"),
    on_gpu("device-memory", gpu_memory.device_memory, "memory"),
    on_gpu("clock", clock.clock, "clock"),
    kernels_of("kernels", "training"),
    kernels_of("copies", "copies"),
    kernels_of("cublas", "cublas"),
    kernels_of("cudnn", "cudnn"),
    kernels_of("triton", "triton"),
    kernels_of("graphs", "old-graphs"),
    kernels_of("graph-capture", "new-graph"),
    on_gpu("streams", kernels.streams, "streams"),
    on_gpu("cuda-calls", time_sources.cuda_calls, "calls"),
    on_gpu("nvtx", time_sources.nvtx, "nvtx"),
    on_gpu("pageable", time_sources.pageable, "pageable"),
    on_gpu("graph-operators", time_sources.graph_operators, "new-graph"),
    on_gpu("counters", time_sources.counters, "busy"),
    on_gpu("second-attach", ways_to_capture.second_attach, "training", "old-graphs"),
    Check("cpu-second-attach", ways_to_capture.cpu_second_attach, ("cpu-training",)),
    Check("cpu-windows", ways_to_capture.cpu_windows, ("cpu-training",)),
    on_gpu("windows", ways_to_capture.windows, "training"),
    on_gpu("before-profiler", own_profiler.before_profiler, "training"),
    on_gpu("during-profiler", own_profiler.during_profiler, "training"),
    on_gpu("after-profiler", own_profiler.after_profiler, "training"),
    Check("cpu-record", ways_to_capture.cpu_record, ("cpu-training",)),
    on_gpu("record", ways_to_capture.record, "training"),
    on_gpu("record-memory", ways_to_capture.record_memory, "memory"),
    Check("slowdown", harm.slowdown),
    Check("exit", harm.exit_status),
]
