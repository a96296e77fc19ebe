"""A stand-in for `torch.distributed._tools.memory_tracker.MemoryTracker`."""

import bisect
import importlib
import itertools
import pickle
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from ._annotations import mark
from ._native import Error, StrPath
from ._recorder import Measurement

if TYPE_CHECKING:
    from torch import nn
    from torch.utils.hooks import RemovableHandle

_MIB = 1 << 20
_RULE = "-" * 48
_MARKERS = {"fw_start": "k", "fw_bw_boundary": "r"}  # Each marker has its colour in the plot.

Samples = dict[int, tuple[str, float]]


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {("collections", "defaultdict"): defaultdict, ("builtins", "int"): int}
        if (module, name) not in allowed:
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return allowed[module, name]


def _mark_start(*_: object) -> None:
    mark("fw_start")


def _mark_boundary(*_: object) -> None:
    mark("fw_bw_boundary")


class MemoryTracker:
    """Memory after each operator, in MiB, on the device of the module that is monitored.

    A sample is named `<module>.<phase>.<operator>_<count>`, without the parts that do not apply.
    """

    def __init__(self) -> None:
        self._measurement: Measurement | None = None
        self._hooks: list[RemovableHandle] = []
        self._device: str | None = None
        self._take({})

    def _take(self, stats: dict[str, Any]) -> None:
        self.memories_allocated: Samples = stats.get("memories_allocated", {})
        self.memories_active: Samples = stats.get("memories_active", {})
        self.memories_reserved: Samples = stats.get("memories_reserved", {})
        self._markers: dict[str, int] = stats.get("markers", {})
        self._num_alloc_retries: int = stats.get("num_alloc_retries", 0)
        # For each sample: its operator, its module, the bytes that it allocated, and the peak inside it.
        self._calls: list[tuple[str, str, int, int]] = stats.get("vramscope_calls", [])

    def start_monitor(self, root_module: "nn.Module") -> None:
        import torch

        if self._measurement is not None:
            raise Error("This MemoryTracker is already monitoring. Call stop() first.")
        self._take({})
        tensor = next(itertools.chain(root_module.parameters(), root_module.buffers()), None)
        self._device = None if tensor is None else str(tensor.device)
        if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
            torch.cuda.empty_cache()
        self._measurement = Measurement("operators")
        if not isinstance(root_module, torch.jit.ScriptModule):  # A ScriptModule takes no hooks.
            self._hooks = [
                root_module.register_forward_pre_hook(_mark_start),
                root_module.register_forward_hook(_mark_boundary),
            ]

    def stop(self) -> None:
        if self._measurement is None:
            raise Error("This MemoryTracker is not monitoring. Call start_monitor() first.")
        while self._hooks:
            self._hooks.pop().remove()
        self._collect(goes_on=False)

    def _collect(self, goes_on: bool = True) -> None:
        """Adds the samples so far."""
        measurement, self._measurement = self._measurement, None
        if measurement is None:
            return
        log = measurement.finish(self._device)
        if goes_on:
            self._measurement = Measurement("operators")
        if log["dropped_events"]:
            raise Error(f"{log['dropped_events']:,} events came too fast to record. Monitor fewer steps.")
        self._num_alloc_retries += log["alloc_retries"] or 0
        first, counts = len(self._calls), Counter(call[0] for call in self._calls)
        for index, call in enumerate(log["operators"], first):
            operator = call["name"].removeprefix("aten::")
            name = ".".join(filter(None, [call["module"], call["phase"], f"{operator}_{counts[operator]}"]))
            counts[operator] += 1
            allocated = call["after"]["allocated"] or 0
            # The CPU keeps no cache.
            self.memories_allocated[index] = (name, allocated / _MIB)
            self.memories_active[index] = (name, (call["after"]["active"] or allocated) / _MIB)
            self.memories_reserved[index] = (name, (call["after"]["reserved"] or allocated) / _MIB)
            self._calls.append(
                (operator, call["module"] or "(none)", call["allocated_bytes"], call["peak_allocated"] or 0)
            )
        starts = [call["start_ns"] for call in log["operators"]]
        for marker in log["markers"]:
            names = (marker["name"] + (f"_{count}" if count > 1 else "") for count in itertools.count(1))
            name = next(name for name in names if name not in self._markers)
            self._markers[name] = first + bisect.bisect(starts, marker["time_ns"])

    def summary(self, top: int = 20) -> None:
        """Prints the calls, operators and modules that allocated most. Frees do not cancel that."""
        self._collect()
        samples = list(self.memories_allocated.values())
        calls: defaultdict[str, float] = defaultdict(float)
        operators, modules = calls.copy(), calls.copy()
        for (name, _), (operator, module, size, _) in zip(samples, self._calls, strict=False):
            for totals, key in ((calls, name), (operators, operator), (modules, module)):
                totals[key] += size / _MIB
        if not self._calls:  # PyTorch's own file says only how much the total rose.
            calls.update((name, size - before) for (_, before), (name, size) in itertools.pairwise(samples))
        print(_RULE)
        print(f"The number of alloc retries are: {self._num_alloc_retries}")
        for title, totals in (
            (f"Top {top} ops that generates memory are:", calls),
            ("Summed by operator:", operators),
            ("Summed by module:", modules),
        ):
            if totals or totals is calls:
                print(title)
            for key, mib in sorted(totals.items(), key=lambda item: -item[1])[:top]:
                print(f"{key}: {mib:.2f}MB")
        if self._calls:
            index = max(range(len(self._calls)), key=lambda index: self._calls[index][3])
            print(f"The peak is {self._calls[index][3] / _MIB:.2f}MB, inside {samples[index][0]}")
        print(_RULE)

    def show_traces(self, path: StrPath = "") -> None:
        """Makes four matplotlib figures: all three curves, and each alone. `path` is loaded first."""
        pyplot = importlib.import_module("matplotlib.pyplot")
        self._collect()
        if path:
            self.load(path)
        curves = {
            "allocated_memory": self.memories_allocated,
            "active_memory": self.memories_active,
            "reserved_memory": self.memories_reserved,
        }
        for labels in (list(curves), *([label] for label in curves)):
            axes = pyplot.figure().gca()
            for label in labels:
                axes.plot([size for _, size in curves[label].values()], label=label)
            if self._calls and "allocated_memory" in labels:
                axes.plot([call[3] / _MIB for call in self._calls], ":", label="peak inside the operator")
            for name, index in self._markers.items():
                kind = name.rstrip("0123456789").removesuffix("_")
                is_repeat = kind != name and kind in self._markers
                axes.axvline(index, color=_MARKERS.get(kind, "k"), label=None if is_repeat else name)
            axes.set(xlabel="# Operator Calls", ylabel="Memory (MB)")
            axes.legend()

    def save_stats(self, path: StrPath) -> None:
        """PyTorch's class and vramscope both open the file."""
        self._collect()
        stats = {
            "memories_allocated": self.memories_allocated,
            "memories_active": self.memories_active,
            "memories_reserved": self.memories_reserved,
            "markers": self._markers,
            "num_alloc_retries": self._num_alloc_retries,
            "op_index": len(self.memories_allocated),
            "vramscope_calls": self._calls,
        }
        with open(path, "wb") as file:
            pickle.dump(stats, file, pickle.HIGHEST_PROTOCOL)

    def load(self, path: StrPath) -> None:
        """Takes a file from either class. It runs nothing that the file names."""
        with open(path, "rb") as file:
            try:
                stats = _DataUnpickler(file).load()
            except Exception as error:
                raise Error(f"{path} is not a file from save_stats(): {error}.") from error
        if not isinstance(stats, dict) or "memories_allocated" not in stats:
            raise Error(f"{path} is not a file from save_stats(): it has no memories_allocated.")
        self._take(stats)
