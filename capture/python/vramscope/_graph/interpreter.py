"""Repeats each node for its times, and then runs it once for real inside a range, for its memory."""

import gc
import json
import os
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.profiler import record_function
from torch.utils._pytree import tree_flatten, tree_map

from .. import _native
from .._native import Error
from .._recorder import Measurement
from . import modes
from .ranks import Ranks
from .tensors import Backups, are_same, stand_in, tensors_in, version_of, with_copies

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
_PREFIX = "vramscope.graph."
_PLAIN_VALUES = (bool, int, float, complex, str, slice, torch.dtype, torch.device, torch.layout)


@dataclass
class Hooks:
    gather: Callable[[fx.Node, tuple[Any, ...], dict[str, Any]], None] | None
    release: Callable[[fx.Node, tuple[Any, ...], dict[str, Any]], None] | None
    runs_once: Callable[[fx.Node], bool] | None


@dataclass
class _Timing:
    device_time: float = 0
    wall_time: float = 0


def _name_of(node: fx.Node) -> str:
    return f"{getattr(node.target, '__module__', '')}.{node.target}"


def _only_reads(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and not node.target._schema.is_mutable


def _written_state_of(module: torch.nn.Module) -> list[torch.Tensor]:
    is_known = all(
        type(part).__module__.startswith("torch.nn.") and getattr(part, "max_norm", None) is None
        for part in module.modules()
    )
    return [*module.buffers(), *([] if is_known else module.parameters())]


def _describe(value: Any) -> Hashable:
    if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
        number = value.item() if value.numel() == 1 and not value.is_meta else None
        return value.dtype, value.device, tuple(value.shape), value.stride(), value.requires_grad, number
    is_plain = value is None or value is ... or isinstance(value, (*_PLAIN_VALUES, torch.memory_format))
    return repr(value) if is_plain else object()


class _Profiler(fx.Interpreter):
    def __init__(
        self, module: fx.GraphModule, inputs: Any, repeats: tuple[int, int], hooks: Hooks, ranks: Ranks
    ) -> None:
        super().__init__(module)
        tensors = [*tensors_in(inputs), *module.parameters(), *module.buffers()]
        self.gpus = list(dict.fromkeys(tensor.device for tensor in tensors if tensor.is_cuda))
        self.backups = Backups(module, inputs)
        self.rows: list[dict[str, Any]] = []
        self._warmup, self._iterations = repeats
        self._hooks, self._ranks = hooks, ranks
        self._cache: dict[Hashable, _Timing] = {}

    def run_node(self, n: fx.Node) -> Any:
        index = len(self.rows)
        with record_function(f"{_PREFIX}node.{index}"):
            if n.op.startswith("call_"):
                result, timing, is_cached = self._run_call(n, index)
            else:
                result, timing, is_cached = super().run_node(n), _Timing(), False
        size = sum(tensor.numel() * tensor.element_size() for tensor in tensors_in(result))
        self.rows.append(
            {
                "node": n.name,
                "device_time": timing.device_time,
                "wall_time": timing.wall_time,
                "tensor_size": size,
                "cached": is_cached,
            }
        )
        return result

    def _run_call(self, node: fx.Node, index: int) -> tuple[Any, _Timing, bool]:
        arguments: Arguments = self.fetch_args_kwargs_from_env(node)
        # The hooks may be collectives, so the ranks must know before each whether one of them has failed.
        if self._hooks.gather is not None:
            self._ranks.all_say()
            self._hooks.gather(node, *arguments)
        try:
            with self._ranks.failing_together():
                outcome = self._measure(node, index, arguments)
                self._ranks.all_say()
                return outcome
        finally:
            if self._hooks.release is not None:
                self._hooks.release(node, *arguments)

    def _measure(self, node: fx.Node, index: int, arguments: Arguments) -> tuple[Any, _Timing, bool]:
        def run() -> tuple[Any, _Timing]:
            with record_function(f"{_PREFIX}run.{index}"):
                result, device_time, wall_time = self._timed(node, arguments)
            return result, _Timing(device_time, wall_time)

        tensors = tensors_in(arguments)
        if node.op == "call_module":
            self.backups.save(_written_state_of(self.fetch_attr(str(node.target))))
        if "wait_tensor" in _name_of(node) or (self._hooks.runs_once and self._hooks.runs_once(node)):
            self.backups.save([] if _only_reads(node) else tensors)
            return *run(), False
        if not tensors:
            result, timing = run()
            # With no tensor in or out, it is there to change a mode, which must happen once.
            return (
                (result, *self._timing_of(node, arguments, []))
                if tensors_in(result)
                else (result, timing, False)
            )
        written = self._written_by(node, arguments)
        timing, is_cached = self._timing_of(node, arguments, written)
        self.backups.save(written)
        return run()[0], timing, is_cached

    def _key_of(self, node: fx.Node, arguments: Arguments) -> Hashable:
        leaves, structure = tree_flatten(arguments)
        operator: Hashable = node.target
        if node.op == "call_module":
            module = self.fetch_attr(str(node.target))
            # The repr() of PyTorch's own modules gives all their settings.
            if type(module).__module__.startswith("torch.nn."):
                operator = repr(module), module.training, *map(_describe, module.parameters())
        return node.op, operator, modes.current(), str(structure), *map(_describe, leaves)

    def _timed(self, node: fx.Node, arguments: Arguments) -> tuple[Any, float, float]:
        call = getattr(self, node.op)
        if not self.gpus:
            began = time.perf_counter()
            result = call(node.target, *arguments)
            return result, (wall_time := (time.perf_counter() - began) * 1e3), wall_time
        stream = torch.cuda.current_stream(self.gpus[0])
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
        torch.cuda.synchronize(self.gpus[0])
        began = time.perf_counter()
        start.record(stream)
        result = call(node.target, *arguments)
        end.record(stream)
        torch.cuda.synchronize(self.gpus[0])
        return result, start.elapsed_time(end), (time.perf_counter() - began) * 1e3

    def _rehearse(self, node: fx.Node, arguments: Arguments) -> tuple[float, float]:
        """Its result is gone before the next run."""
        if "_c10d_functional" not in _name_of(node):
            with modes.without_cast_cache():
                return self._timed(node, arguments)[1:]
        # These only start the collective, and leave the waiting to another node.
        self._ranks.all_say()
        began = time.perf_counter()
        for tensor in tensors_in(self._timed(node, arguments)[0]):
            torch.ops._c10d_functional.wait_tensor(tensor)
        if self.gpus:
            torch.cuda.synchronize(self.gpus[0])
        return (wall_time := (time.perf_counter() - began) * 1e3), wall_time

    def _written_by(self, node: fx.Node, arguments: Arguments) -> list[torch.Tensor]:
        tensors, name = tensors_in(arguments), _name_of(node)
        # These operators update their running statistics, and their names give no sign of it.
        if "batch_norm" in name or "instance_norm" in name:
            return [tensor for tensor in tensors if tensor.dim() == 1]
        if "c10d" in name and "functional" not in name:
            return tensors
        if _only_reads(node):
            return []
        trial = with_copies(arguments, tensors)
        copies = tensors_in(trial)
        versions = [version_of(copy) for copy in copies]
        self._rehearse(node, trial)
        return [
            tensor
            for tensor, copy, version in zip(tensors, copies, versions, strict=True)
            if version_of(copy) != version or not are_same(tensor, copy)
        ]

    def _timing_of(
        self, node: fx.Node, arguments: Arguments, written: list[torch.Tensor]
    ) -> tuple[_Timing, bool]:
        """And whether it was cached."""
        key = self._key_of(node, arguments)
        if self._ranks.all_say(key in self._cache):
            return self._cache[key], True
        timing = self._cache[key] = _Timing()
        for repeat in range(-self._warmup, self._iterations):
            device_time, wall_time = self._rehearse(node, with_copies(arguments, written))
            if repeat >= 0:
                timing.device_time += device_time / self._iterations
                timing.wall_time += wall_time / self._iterations
        return timing, False


def _add_memory(rows: list[dict[str, Any]], log: dict[str, Any]) -> None:
    if log["dropped_events"]:
        raise Error(f"{log['dropped_events']:,} events came too fast to record. Use fewer iterations.")
    ranges = {call["name"].removeprefix(_PREFIX): call for call in log["ranges"]}
    totals = [ranges[f"node.{index}"]["before"]["allocated"] or 0 for index in range(len(rows) + 1)]
    for index, row in enumerate(rows):
        before = after = peak = totals[index]
        if (run := ranges.get(f"run.{index}")) is not None:
            before, after = run["before"]["allocated"] or 0, run["after"]["allocated"] or 0
            peak = run["peak_allocated"] or 0
        row.update(alloc_mem=after - before, max_mem=peak - before)
        row.update(memory=totals[index + 1], delta=totals[index + 1] - totals[index], peak_memory=peak)


def _bytes_outside_torch() -> int | None:
    for process in map(json.loads, _native.run("processes").splitlines()):
        if process["pid"] == os.getpid() and process["gpu_bytes"] is not None:
            reserved = sum(map(torch.cuda.memory_reserved, range(torch.cuda.device_count())))
            return max(0, int(process["gpu_bytes"]) - reserved)
    return None


@unset_fake_temporarily()  # Compilers call their backends under a fake mode.
def measure(
    module: fx.GraphModule,
    inputs: tuple[Any, ...],
    warmup: int,
    iterations: int,
    hooks: Hooks,
    group: "torch.distributed.ProcessGroup | None",
    across_ranks: bool,
) -> tuple[list[dict[str, Any]], int | None]:
    """Returns the rows, and the bytes outside PyTorch."""
    ranks = Ranks(group, across_ranks)
    ranks.require_same(" ".join(node.name for node in module.graph.nodes))
    with ranks.failing_together():
        inputs = tree_map(stand_in, inputs)
        profiler = _Profiler(module, inputs, (warmup, iterations), hooks, ranks)
        gc.collect()  # Otherwise old tensors could be freed in the middle of a node.
        measurement = Measurement("memory")
        with (
            measurement.abandoned_on_error(),
            torch.random.fork_rng(profiler.gpus),
            modes.preserved(),
            profiler.backups,
        ):
            output = profiler.run(*inputs)
            with record_function(f"{_PREFIX}node.{len(profiler.rows)}"):
                del output
        rows = profiler.rows
        _add_memory(rows, measurement.finish(str(profiler.gpus[0]) if profiler.gpus else None))
        outside_torch = _bytes_outside_torch() if profiler.gpus else None
        ranks.all_say()
    for key in ("device_time", "wall_time"):
        for row, mean in zip(rows, ranks.means([row[key] for row in rows]), strict=True):
            row[key] = mean
    for key in ("alloc_mem", "max_mem", "tensor_size", "memory", "delta", "peak_memory"):
        for row, most in zip(rows, ranks.maxima([row[key] for row in rows]), strict=True):
            row[key] = most
    [most] = ranks.maxima([-1 if outside_torch is None else outside_torch])
    return rows, None if most < 0 else most
