"""Reads a Chrome trace: torch.profiler's own, or a converted recording. Times are in µs."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driver.verdict import Failed

Event = dict[str, Any]


@dataclass(frozen=True)
class GpuWork:
    """A kernel, copy or memset."""

    is_kernel: bool
    name: str
    size: str  # A kernel's grid and block, or else the bytes.
    operator: str | None
    stream: int
    start: float
    duration: float


@dataclass(frozen=True)
class Section:
    """What happened in a range of time."""

    operators: dict[str, int]
    cpu_allocations: list[int]  # A free is negative.
    gpu_work: list[GpuWork]

    @property
    def kernels(self) -> list[GpuWork]:
        return [work for work in self.gpu_work if work.is_kernel]


def gpu_work_of(event: Event, operator: Event | None) -> GpuWork:
    arguments, is_kernel = event["args"], event["cat"] == "kernel"
    if is_kernel:
        name = event["name"]
        size = " ".join(
            f"{part} {'x'.join(map(str, arguments.get(part, '?')))}" for part in ("grid", "block")
        )
    else:
        name = event["name"].partition(" (")[0]  # Kineto adds "(Pageable -> Device)".
        size = f"{arguments.get('bytes')} bytes"
    operator_name = operator["name"] if operator else None
    return GpuWork(is_kernel, name, size, operator_name, arguments["stream"], event["ts"], event["dur"])


class Trace:
    def __init__(self, path: Path) -> None:
        # Kineto writes a kernel's occupancy as C does, even if it is no number.
        text = re.sub(r'": -?(inf|nan)\b', '": null', path.read_text("utf-8", errors="replace"))
        try:
            events = json.loads(text, strict=False)["traceEvents"]
        except ValueError as error:
            raise Failed(f"the trace is not JSON: {error}") from None
        self._events: list[Event] = sorted((each for each in events if "cat" in each), key=lambda e: e["ts"])

    def _of(self, *categories: str) -> list[Event]:
        return [event for event in self._events if event["cat"] in categories]

    def copies(self) -> list[Event]:
        return self._of("gpu_memcpy")

    def ranges(self) -> list[tuple[str, float, float]]:
        """The name, start and end of each `record_function`."""
        return [(each["name"], each["ts"], each["ts"] + each["dur"]) for each in self._of("user_annotation")]

    def span(self, label: str) -> tuple[float, float]:
        spans = [(start, end) for name, start, end in self.ranges() if name == label]
        if len(spans) != 1:
            raise Failed(f'the range "{label}" ran once, and is in the trace {len(spans)} times')
        return spans[0]

    def section(self, label: str | None) -> Section:
        """That of a range, or with None the whole trace."""
        start, end = self.span(label) if label else (-math.inf, math.inf)
        operators = {event.get("args", {}).get("External id"): event for event in self._of("cpu_op")}
        calls = [event for event in self._of("cuda_runtime", "cuda_driver") if "args" in event]
        launches = {event["args"].get("correlation"): event for event in calls}
        gpu_work = []
        for event in self._of("kernel", "gpu_memcpy", "gpu_memset"):
            launch = launches.get(event["args"].get("correlation", 0))
            # Older Kineto gives a kernel a meaningless id if its record comes before its launch's.
            operator = operators.get((launch or event)["args"].get("External id", 0))
            if start <= (operator or launch or event)["ts"] <= end:  # The first two need no GPU clock.
                gpu_work.append(gpu_work_of(event, operator))
        inside = [event for event in self._of("cpu_op", "cpu_instant_event") if start <= event["ts"] <= end]
        memory = [event["args"] for event in inside if event["name"] == "[memory]"]
        return Section(
            operators=dict(Counter(event["name"] for event in inside if event["cat"] == "cpu_op")),
            cpu_allocations=[each["Bytes"] for each in memory if each["Device Type"] == 0 and each["Bytes"]],
            gpu_work=gpu_work,
        )
