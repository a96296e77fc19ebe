"""What the driver can ask of a job."""

import contextlib
import ctypes
import platform
import time
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile, record_function

from job.workloads import WORKLOADS, Workload

# The first calls load modules, make workspaces and compile, so they launch what later calls do not.
WARM_UP_CALLS = 3

prepared: dict[str, Workload] = {}
background: list[str] = []
profilers: list[profile] = []

torch.set_num_threads(1)  # torch.profiler misses what other threads allocate.
torch.backends.cudnn.benchmark = False  # Tuning could choose other kernels in the twin.


def synchronize() -> None:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()


def is_usable() -> bool:
    """Some CUDA errors spoil every later call."""
    try:
        synchronize()
    except RuntimeError:
        return False
    return True


def driver_cuda_version() -> str | None:
    version = ctypes.c_int()
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return f"{version.value // 1000}.{version.value % 1000 // 10}" if version.value else None


def versions() -> dict[str, str | None]:
    return {
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "cuda": torch.version.cuda,
        "cuda_driver": driver_cuda_version(),
    }


def gpu() -> dict[str, str]:
    """Its `name`, or else `why_not`."""
    if torch.version.cuda is None:
        return {"why_not": "this PyTorch is not built for CUDA"}
    if not torch.cuda.is_available():
        return {"why_not": "PyTorch finds no GPU"}
    torch.empty(1, device="cuda")  # Fails if another process has the GPU to itself.
    return {"name": torch.cuda.get_device_name()}


def device_memory() -> dict[str, int]:
    free, total = torch.cuda.mem_get_info()
    return {"capacity": total, "outside_torch": total - free - torch.cuda.memory_reserved()}


def prepare(name: str) -> None:
    if name in prepared:
        return
    workload = WORKLOADS[name]()
    for _ in range(WARM_UP_CALLS):
        workload()
    synchronize()
    prepared[name] = workload


def run(name: str, label: str, calls: int) -> list[Any]:
    """Inside a range named `label`. An empty range named `call N` comes before each call."""
    answers = []
    with record_function(label):
        for number in range(1, calls + 1):
            with record_function(f"call {number}"):
                pass
            answers.append(prepared[name]())
        synchronize()
    return answers


def set_background(names: list[str]) -> None:
    """These workloads run whenever no request is waiting."""
    background[:] = names


def work_in_background() -> None:
    for name in background:
        prepared[name]()


def step_seconds(name: str, seconds: float) -> float:
    """The time that a tenth of the steps beat, which other processes hardly change."""
    times = []
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        prepared[name]()
        synchronize()
        times.append(time.monotonic() - start)
    return sorted(times)[len(times) // 10]


def start_profiler(with_kernels: bool) -> None:
    activities = [ProfilerActivity.CPU] + [ProfilerActivity.CUDA] * with_kernels
    profilers.append(profile(activities=activities, profile_memory=not with_kernels))
    profilers[-1].start()


def stop_profiler(trace_path: str) -> None:
    profiler = profilers.pop()
    time.sleep(0.1)  # Kineto drops a kernel that its clock puts after the end.
    profiler.stop()
    profiler.export_chrome_trace(trace_path)
