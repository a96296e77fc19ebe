"""Uses the Python package. Each function checks what only the job can see, and returns the rest."""

import asyncio
import contextlib
import io
import json
import os
import signal
import sys
import time
from pathlib import Path
from unittest import mock

import torch
import vramscope
import window_job
from serving import serve
from torch import distributed, fx, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

MIB = 1 << 20


def reference(steps):
    window_job.build()
    return window_job.train(steps)


def profiled(folder, steps, options, event=None, at=None):
    window_job.build()
    window_job.state["done"] = options.get("first_step", 0)
    losses = []
    try:
        with vramscope.profile(folder, **options) as profiler:
            for step in range(steps):
                losses += window_job.train(1, 0.05 if event == "signal" else 0)
                if step == at:
                    happen(event, profiler)
                profiler.step()
    except (vramscope.Error, KeyError) as error:
        return {"error": type(error).__name__, "text": str(error), "steps": len(losses)}
    return {"losses": losses, "paths": profiler.paths}


def profiled_as_rank(rank, *arguments):
    with mock.patch.dict(os.environ, RANK=str(rank)):
        return profiled(*arguments)


def happen(event, profiler):
    if event == "raise":
        raise KeyError("the job's own")
    if event == "trigger":
        profiler.trigger()
    if event == "signal":
        os.kill(os.getpid(), signal.SIGUSR2)
    if event == "kill the recorder":
        os.kill(profiler._recorder._process.pid, signal.SIGKILL)


@vramscope.named_range("request")
async def request():
    await asyncio.sleep(0.01)
    torch.ones(8, 8).mm(torch.ones(8, 8))


def serve_requests(template, in_background=False):
    states = [vramscope.is_active(), vramscope.stop()]
    promised = vramscope.start(template, formats=["trace", "vrs", "snapshot", "html"])
    for _ in range(3):
        vramscope.mark("größe <b>")
        asyncio.run(request())
        vramscope.step()
    states.append(vramscope.is_active())
    paths = vramscope.stop_in_background().result() if in_background else vramscope.stop()
    return {"promised": promised, "paths": paths, "states": [*states, vramscope.is_active()]}


def hold_while_recording(template, census):
    vramscope.start(template, formats=["vrs"], census=census)
    held = torch.ones(1000)
    return vramscope.stop()["vrs"] if held.any() else None


class Twice(nn.Module):
    """Two operators of 16 MiB each, with a free between them, and then one with a peak inside."""

    def forward(self, x):
        x.repeat(1, 4096)
        return torch.logsumexp(x.repeat(1, 4096), 1)


def printed(function):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        function()
    return text.getvalue()


def track(path, device="cpu"):
    net = nn.Sequential(Twice(), nn.LayerNorm(1024) if device == "cpu" else nn.PReLU()).to(device)
    optimizer, x = torch.optim.SGD(net.parameters(), 0.1), torch.ones(1024, 1, device=device)
    tracker = vramscope.MemoryTracker()
    empty = printed(tracker.summary)
    tracker.start_monitor(net)
    for _ in range(2):
        net(x).sum().backward()
        optimizer.step()
    tracker.stop()
    tracker.save_stats(path)
    loaded = vramscope.MemoryTracker()
    loaded.load(path)
    from torch.distributed._tools.memory_tracker import MemoryTracker

    theirs = MemoryTracker()
    theirs.load(path)
    return {
        "empty": empty,
        "summary": printed(tracker.summary),
        "loaded": printed(loaded.summary),
        "theirs": list(theirs.memories_allocated.values()),
        "samples": list(tracker.memories_allocated.values()),
        "last_reserved": list(tracker.memories_reserved.values())[-1][1] * MIB,
        "reserved": torch.cuda.memory_reserved() if device != "cpu" else None,
        "markers": tracker._markers,
        "hooks": len(net._forward_hooks) + len(net._forward_pre_hooks),
    }


def legends(path):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    vramscope.MemoryTracker().show_traces(path)
    figures = map(plt.figure, plt.get_fignums())
    return [[text.get_text() for text in figure.gca().get_legend().get_texts()] for figure in figures]


def load_into_tracker(path):
    tracker = vramscope.MemoryTracker()
    try:
        tracker.load(path)
    except vramscope.Error as error:
        return str(error)
    return printed(tracker.summary)


class Mutating(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.drop = nn.BatchNorm1d(512), nn.Dropout()
        self.first, self.second = nn.Linear(512, 512), nn.Linear(512, 512)

    def forward(self, x):
        x.add_(1)
        total = remember(x)
        return self.second(self.first(self.drop(self.norm(x)))).logsumexp(0) + total


seen = []


@fx.wrap
def remember(x):
    seen.append(x[0, 0].item())
    return x.sum()


def profile_mutating(path, as_operators):
    model, x = Mutating(), torch.zeros(512, 512)
    graph = fx.symbolic_trace(model)
    if as_operators:
        graph = make_fx(nn.Sequential(nn.ReLU(inplace=True), model.norm, model.drop))(x.clone())
        x -= 1
    before = [x.clone(), torch.get_rng_state(), *(value.clone() for value in model.state_dict().values())]
    calls = []
    seen.clear()
    with torch.no_grad():
        table = vramscope.profile_graph(
            graph,
            x,
            warmup=2,
            iterations=3,
            gather=lambda node, *_: calls.append(["gather", node.name]),
            release=lambda node, *_: calls.append(["release", node.name]),
            csv_path=path,
        )
    after = [x, torch.get_rng_state(), *model.state_dict().values()]
    assert all(map(torch.equal, before, after))
    assert [node.meta["alloc_mem"] for node in graph.graph.nodes] == [row["alloc_mem"] for row in table]
    return {"rows": table, "calls": calls, "seen": seen, "outside": table.outside_torch}


def profile_in_a_backend():
    tables = []

    def backend(graph, inputs):
        tables.append(vramscope.profile_graph(graph, *inputs, warmup=1, iterations=1))
        return graph.forward

    def function(x):
        vramscope.mark("left out")
        with torch.autocast("cpu", torch.bfloat16):
            half = x.relu_() @ x.t()
        return half, x.view(x.shape[0], -1) @ x.t()

    x = torch.ones(8, 16, requires_grad=True) * -1
    torch.compile(function, backend=backend, dynamic=True, fullgraph=True)(x)
    return {
        "sizes": [
            row["tensor_size"] for row in tables[0] if "matmul" in row["node"] or row["node"] == "half"
        ],
        "dtype": str((x @ x.t()).dtype),
    }


def profile_under_autocast():
    graph = fx.symbolic_trace(
        nn.Sequential(nn.Embedding(4, 512, max_norm=1), nn.Linear(512, 512, bias=False))
    )
    weight = graph.get_parameter("0.weight")
    before, version = weight.clone(), weight._version
    with torch.autocast("cpu", torch.bfloat16):
        table = vramscope.profile_graph(graph, torch.tensor([1]), warmup=1, iterations=1)
    assert torch.equal(weight, before)
    assert weight._version == version
    return table[2]["alloc_mem"]


def track_checkpointed():
    class Net(nn.Sequential):
        def forward(self, x):
            return checkpoint(self[0], x, use_reentrant=True)

    net, tracker = Net(nn.Linear(4, 4)), vramscope.MemoryTracker()
    tracker.start_monitor(net)
    net(torch.ones(4, requires_grad=True))
    midway = printed(tracker.summary)
    net(torch.ones(4, requires_grad=True))
    tracker.stop()
    return midway, [name for name, _ in tracker.memories_allocated.values()], list(tracker._markers)


def profile_on_the_gpu():
    x = torch.ones(MIB, device="cuda")
    torch.empty(50 * MIB, device="cuda")  # Stays in the cache.
    before = torch.cuda.memory_allocated()
    table = vramscope.profile_graph(fx.symbolic_trace(lambda x: x.sin().cos()), x)
    return {"rows": table, "before": before, "outside": table.outside_torch}


@fx.wrap
def dawdle(x):
    time.sleep(0.04 * distributed.get_rank())
    if os.environ.get("FAILING_RANK") == str(distributed.get_rank()):
        raise ValueError("one rank's own")
    return x


@fx.wrap
def add_up(x):
    distributed.all_reduce(x)
    seen.append(x[0].item())
    return x


def collectives(small, own):
    # Only on rank 0 are the two sines alike.
    return add_up(dawdle(small + 1)), small.sin(), own.sin()


def profile_across_ranks(folder):
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    arguments = fx.symbolic_trace(collectives), torch.zeros(256), torch.zeros(256 + rank * 1000)
    result = {"rows": vramscope.profile_graph(*arguments, warmup=1, iterations=3), "seen": list(seen)}
    functional = make_fx(
        lambda x: torch.ops._c10d_functional.wait_tensor(
            torch.ops._c10d_functional.all_reduce(x, "sum", distributed.group.WORLD.group_name)
        )
    )(arguments[1])
    result["functional"] = vramscope.profile_graph(functional, arguments[1])
    os.environ["FAILING_RANK"] = "1"
    try:
        hooks = dict.fromkeys(["gather", "release"], lambda *_: distributed.all_reduce(torch.ones(99)))
        vramscope.profile_graph(*arguments, **hooks)
    except Exception as error:
        result["error"] = type(error).__name__
    result["profiled"] = profiled(f"{folder}/windows", 4, {"every": 2, "ranks": "1"})
    (Path(folder) / f"rank{rank}.json").write_text(json.dumps(result))
    distributed.barrier()
    distributed.destroy_process_group()  # Or gloo's threads can abort a Python that is exiting.


def allow_attach():
    return vramscope.allow_attach()


def log_to_wandb(folder):
    import wandb

    run = wandb.init(dir=folder, mode="offline")
    profiled(f"{folder}/windows", 2, {"every": 2, "wandb": True})
    step = run.step
    run.log({"loss": 1})
    summary = {key: run.summary[key] for key in run.summary.keys() if key.startswith("vramscope/")}  # noqa: SIM118
    run.finish()
    return {"step": step, "keys": sorted(summary), "peak": summary["vramscope/peak_allocated"]}


if len(sys.argv) > 1:
    globals()[sys.argv[1]](*sys.argv[2:])
else:
    serve(globals())
