"""Each function sets a workload up and returns it. Every call of a workload launches the same kernels.

Every kernel is launched inside an operator, so that a kernel without one is a fault.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.profiler import record_function

from job import time_workloads
from job.planted_owners import Planted, PlantedOnGpu

Workload = Callable[[], Any]

MIB = 1 << 20
# Enough for kernels whose duration stands out from its noise on a fast GPU.
LARGE_SHAPE = (4096, 4096)


def as_operator(name: str, work: Callable[[], object]) -> Callable[[], object]:
    """Runs `work` inside an operator, as torch.compile does with its kernels and graphs."""
    function: Any = type(name, (torch.autograd.Function,), {"forward": staticmethod(lambda _: work())})
    call: Callable[[], object] = function.apply
    return call


def training(model: nn.Module, batch: Tensor) -> Workload:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6, momentum=0.9)

    def step() -> None:
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()  # Last, since torch.profiler does not see frees of what predates it.

    return step


def cpu_training() -> Workload:
    model = nn.Sequential(nn.Linear(256, 256), nn.LayerNorm(256), nn.ReLU(), nn.Linear(256, 16))
    return training(model, torch.ones(128, 256))


class Allocate(nn.Module):
    def forward(self, size: int) -> int:
        _, line = torch.empty(size, dtype=torch.uint8), sys._getframe().f_lineno
        return line


class StackProbe(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.inner = Allocate()

    def forward(self) -> dict[str, Any]:
        size = 777_001
        modules = [name for name, _ in self.named_modules()]
        return {"file": __file__, "line": self.inner(size), "bytes": size, "modules": modules}


class Scale(nn.Module):
    """A layer that needs neither cuBLAS nor cuDNN."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width, device="cuda"))

    def forward(self, x: Tensor) -> Tensor:
        return torch.sigmoid(x * self.weight)


def gpu_training(shape: tuple[int, int] = LARGE_SHAPE) -> Workload:
    model = nn.Sequential(Scale(shape[1]), nn.ReLU(), Scale(shape[1]))
    return training(model, torch.ones(shape, device="cuda"))


def copies() -> Workload:
    pageable, on_gpu = torch.ones(1000), torch.ones(1000, device="cuda")

    def copy() -> None:
        on_gpu.copy_(pageable)
        pageable.copy_(on_gpu.clone())

    return copy


def cublas() -> Workload:
    single = torch.ones(2048, 2048, device="cuda")
    half = single.half()

    def multiply() -> None:
        torch.mm(single, single)
        nn.functional.linear(half, half, half[0])  # With a bias, it goes through cuBLASLt.
        torch.bmm(half.view(4, 1024, 1024), half.view(4, 1024, 1024))

    return multiply


def cudnn() -> Workload:
    images = torch.ones(16, 64, 56, 56, device="cuda", requires_grad=True)
    if not torch.backends.cudnn.is_acceptable(images):  # type: ignore[no-untyped-call]
        raise RuntimeError("this PyTorch does not use cuDNN")
    model = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64)).cuda()
    return lambda: model(images).sum().backward()


def triton() -> Workload:
    from job.triton_kernel import double_in_place  # Triton may be missing.

    values = torch.zeros(LARGE_SHAPE, device="cuda")
    return as_operator("TritonLaunch", lambda: double_in_place(values))


def captured(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def old_graphs() -> Workload:
    """There are two, so that kernels given to the wrong replay show."""
    x = torch.ones(LARGE_SHAPE, device="cuda")
    x.exp_().tanh_().sin_()  # A kernel must be loaded before it is captured.
    first = as_operator("ReplayFirst", captured(lambda: x.exp_().tanh_()).replay)
    second = as_operator("ReplaySecond", captured(x.sin_).replay)

    def replay() -> None:
        for launch in (first, second, second):
            launch()

    return replay


def new_graph() -> Workload:
    x = torch.ones(LARGE_SHAPE, device="cuda")
    x.cos_().sigmoid_()
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def capture_and_replay() -> None:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):  # torch.cuda.graph() would also collect garbage, which is slow.
            graph.capture_begin()
            x.cos_().sigmoid_()
            graph.capture_end()
        torch.cuda.synchronize()
        as_operator("ReplayNew", graph.replay)()
        torch.cuda.synchronize()

    return capture_and_replay


def streams() -> Workload:
    """The kernels are too small to slow each other where they overlap."""
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    x, y = torch.ones(4096, device="cuda"), torch.ones(4096, device="cuda")
    torch.cuda.synchronize()

    def launch() -> None:
        x.sin_().exp_()
        with torch.cuda.stream(side):
            y.cos_().tanh_()

    return launch


def clock() -> Workload:
    """One kernel that spins for about 10 ms, timed by the job."""
    spin = as_operator("Spin", lambda: torch.cuda._sleep(15_000_000))  # type: ignore[no-untyped-call]

    def time_one_kernel() -> dict[str, int]:
        time.sleep(0.01)
        before = time.monotonic_ns()
        with record_function("timed"):
            launched = time.monotonic_ns()
            spin()
            torch.cuda.synchronize()
            synchronized = time.monotonic_ns()
        return {"before": before, "launched": launched, "synchronized": synchronized}

    return time_one_kernel


def block(size: int) -> Tensor:
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def memory() -> Workload:
    """Returns the allocator's own figures at each range named `checkpoint`, and the peak among them all."""
    if (backend := torch.cuda.get_allocator_backend()) != "native":
        raise RuntimeError(f"the allocator is {backend}, not PyTorch's own")
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    train = gpu_training((1024, 1024))
    older: list[Tensor] = []  # Those of a capture's first call predate the attach.

    def exercise() -> dict[str, Any]:
        checkpoints = []

        def checkpoint() -> None:
            with record_function("checkpoint"):
                stats = torch.cuda.memory_stats()
            kinds = ("allocated", "active", "reserved")
            checkpoints.append({kind: stats[f"{kind}_bytes.all.current"] for kind in kinds})

        with record_function("peak"):
            torch.cuda.reset_peak_memory_stats()
            checkpoint()
            while older:
                older.pop()
                checkpoint()
            train()
            checkpoint()
            block(12 * MIB).record_stream(side)  # Freed, but active until the stream has passed it.
            checkpoint()
            for size in (1, 700, MIB, MIB + 1, 11 * MIB, 30 * MIB + 1):
                older.append(block(size))
                with torch.cuda.stream(side):
                    block(3 * size)
                checkpoint()
            torch.cuda.empty_cache()
            checkpoint()
            return {"checkpoints": checkpoints, "peak": torch.cuda.max_memory_allocated()}

    return exercise


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "cpu-training": cpu_training,
    "stacks": StackProbe,
    "cpu-owners": lambda: Planted("cpu"),
    "owners": PlantedOnGpu,
    "clock": clock,
    "memory": memory,
    "training": gpu_training,
    "small-training": lambda: gpu_training((16, 256)),
    "copies": copies,
    "cublas": cublas,
    "cudnn": cudnn,
    "triton": triton,
    "old-graphs": old_graphs,
    "new-graph": new_graph,
    "streams": streams,
    "calls": time_workloads.calls,
    "nvtx": time_workloads.nvtx,
    "pageable": time_workloads.pageable,
    "busy": time_workloads.busy,
}
