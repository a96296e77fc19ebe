"""Profiles an FX graph node by node."""

import csv
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._native import OptionError, StrPath
from .._table import Table

if TYPE_CHECKING:
    from torch.distributed import ProcessGroup
    from torch.fx import GraphModule, Node


class GraphProfile(Table):
    """A row for each node. Times are means in milliseconds, and the rest is in bytes.

    | Key           | Is                                                        |
    |---------------|-----------------------------------------------------------|
    | `device_time` | Between two CUDA events. On the CPU, the wall time        |
    | `wall_time`   | Until the device has finished                             |
    | `alloc_mem`   | What it leaves allocated, before any input is freed       |
    | `max_mem`     | Its peak above what was allocated before it               |
    | `tensor_size` | Of its output                                             |
    | `memory`      | All that is allocated after it, once dead values are gone |
    | `delta`       | The change in `memory`                                    |
    | `peak_memory` | The most that is allocated while it runs                  |
    | `cached`      | Whether its times are those of an earlier node            |
    """

    outside_torch: int | None = None
    """This process's GPU memory beyond PyTorch's cache, if NVML tells. No row includes it."""
    _shown_rows = None

    def dump(self, path: StrPath) -> None:
        """Writes DeepSpeed's CSV, which `vramscope` opens."""
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["node", "memory", "delta", "max_mem"])
            writer.writerows([row["node"], row["memory"], row["delta"], row["peak_memory"]] for row in self)


def profile_graph(
    graph_module: "GraphModule",
    *inputs: Any,
    warmup: int = 5,
    iterations: int = 10,
    gather: "Callable[[Node, tuple[Any, ...], dict[str, Any]], None] | None" = None,
    release: "Callable[[Node, tuple[Any, ...], dict[str, Any]], None] | None" = None,
    runs_once: "Callable[[Node], bool] | None" = None,
    group: "ProcessGroup | None" = None,
    across_ranks: bool = True,
    csv_path: StrPath | None = None,
) -> GraphProfile:
    """Measures each node, stores the figures in its `meta`, and returns them.

    The inputs, the module's parameters and buffers, and the random state are left as they were.

    `gather` and `release` are called once before and after each computing node, with its arguments, for
    sharded parameters. Nodes that `runs_once` picks are not repeated. If torch.distributed is initialised,
    every rank of `group` must call this with the same graph; they get mean times and maximum sizes.
    """
    from .interpreter import Hooks, measure

    if warmup < 0 or iterations < 1:
        raise OptionError("warmup must be at least 0, and iterations at least 1.")
    if csv_path is not None and not os.access(os.path.dirname(os.path.abspath(csv_path)), os.W_OK):
        raise OptionError(f"Cannot write {csv_path}: its folder is missing or read-only.")
    rows, outside_torch = measure(
        graph_module, inputs, warmup, iterations, Hooks(gather, release, runs_once), group, across_ranks
    )
    for node, row in zip(graph_module.graph.nodes, rows, strict=True):
        for key in ("device_time", "wall_time", "alloc_mem", "max_mem", "tensor_size"):
            node.meta[key] = row[key]
    table = GraphProfile(rows)
    table.outside_torch = outside_torch
    if csv_path is not None:
        table.dump(csv_path)
    return table
