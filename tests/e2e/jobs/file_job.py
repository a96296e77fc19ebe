"""file_job.py FOLDER WHAT...: has PyTorch write its own files, and adds truth.json from its own counters."""

import contextlib
import ctypes
import enum
import json
import os
import pickle
import random
import sys
import types
import warnings
from pathlib import Path

import torch
from torch import nn
from torch.cuda import _memory_viz
from torch.profiler import ProfilerActivity, profile

MIB = 1 << 20
folder = Path(sys.argv[1])
truth = {}
warnings.simplefilter("ignore")


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1024))

    def forward(self, x):
        return torch.sigmoid(x * self.weight)


def block(size, device=0):
    return torch.empty(size, dtype=torch.uint8, device=device)


def peaks(device):
    counters = torch.cuda.memory_stats(device)
    values = {
        f"peak_{name}": counters[f"{name}_bytes.all.peak"]
        for name in ("allocated", "active", "reserved", "requested")
    }
    return {**values, "final_allocated": torch.cuda.memory_allocated(device), "ooms": counters["num_ooms"]}


def dump(name, devices=(0,)):
    torch.cuda.memory._dump_snapshot(str(folder / f"{name}.pickle"))
    truth[name] = {f"cuda:{device}": peaks(device) for device in devices}


def restart_history(**options):
    torch.cuda.memory._record_memory_history(None)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.reset_accumulated_memory_stats()
    torch.cuda.memory._record_memory_history(stacks="python", clear_history=True, **options)


def churn(seed, count, devices=(0,)):
    chance, blocks, side = random.Random(seed), [], torch.cuda.Stream()
    for _ in range(count):
        if len(blocks) > chance.randrange(30):
            blocks.pop(chance.randrange(len(blocks)))
            continue
        with torch.cuda.stream(chance.choice([side, None])):
            blocks.append(block(int(2 ** chance.uniform(6, 26.5)), chance.choice(devices)))
        if chance.random() < 0.01:
            torch.cuda.empty_cache()
    return blocks


def varied():
    restart_history()
    kept = churn(1, 1500, devices=(0, 0, 1))
    ctypes.CDLL(None).standin_hold_events(True)
    block(300 * MIB).record_stream(torch.cuda.Stream())
    kept.append(block(200 * MIB))
    ctypes.CDLL(None).standin_hold_events(False)
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        block(3000 * MIB)
    dump("varied", devices=(0, 1))
    del truth["varied"]["cuda:0"]["peak_requested"]  # PyTorch's counter includes the pending block.
    snapshot = pickle.loads((folder / "varied.pickle").read_bytes())
    (folder / "varied.html").write_text(_memory_viz.trace_plot(snapshot))


def wrapped():
    restart_history(max_entries=200)
    kept = churn(2, 600)
    kept.append(block(1200 * MIB))  # The peak, where the history still has it.
    kept.pop()
    dump("wrapped")


def pooled():
    restart_history()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kept = block(30 * MIB)
    dump("pooled")
    truth["pool"] = list(graph.pool())
    del kept


def unsplit():
    restart_history()
    pool = torch.cuda.MemPool(no_split=True)
    with torch.cuda.use_mem_pool(pool):
        kept = [block(2 * MIB) for _ in range(5)]
    del kept
    dump("unsplit")


def training():
    restart_history(global_record_annotations=True)
    model = nn.Sequential(Scale(), nn.ReLU(), Scale()).cuda()
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        model(torch.ones(2048, 1024).cuda()).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        for _ in range(3):
            step()
    profiler.export_chrome_trace(str(folder / "training.json"))
    dump("training")


def tracked():
    from torch.distributed._tools import MemoryTracker

    model, tracker = nn.Sequential(Scale(), nn.ReLU()).cuda(), MemoryTracker()
    tracker.start_monitor(model)
    model(torch.ones(2048, 1024).cuda()).sum().backward()
    tracker.stop()
    tracker.save_stats(str(folder / "tracked.pickle"))


def profiled():
    model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 8))
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=3, repeat=1)
    with profile(schedule=schedule, profile_memory=True, record_shapes=True, with_stack=True) as profiler:
        for index in range(4):
            if index == 2:
                profiler.add_metadata("environment", "API_TOKEN=hunter2")
            model(torch.randn(32, 64)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            profiler.step()
    profiler.export_chrome_trace(str(folder / "profiled.json"))
    profiler.export_memory_timeline(str(folder / "timeline.raw.json.gz"), "cpu")
    profiler.export_memory_timeline(str(folder / "timeline.json"), "cpu")

    with torch.autograd.profiler.profile(use_kineto=False, use_cpu=True) as legacy:
        model(torch.randn(32, 64))
    legacy.function_events.export_chrome_trace(str(folder / "autograd.json"))
    torch.save(model.state_dict(), folder / "model.pt")
    torch.save(model.state_dict(), folder / "old_model.pt", _use_new_zipfile_serialization=False)
    (folder / "model.pickle").write_bytes(pickle.dumps(model))


def zstd():
    with profile(profile_memory=True) as profiler:
        torch.ones(64, 64) @ torch.ones(64, 64)
    profiler.export_chrome_trace(str(folder / "product.json.zst"))


def columns(rows, **constants):
    import numpy

    rows = [constants | row for row in rows]
    text = ("name", "annotation")
    return {
        key: numpy.array([row[key] for row in rows], object if key in text else "int64") for key in rows[0]
    }


def cuspy():
    """PyTorch's writers of .pftrace and of JSON get the same activity: a kernel and a copy per product."""
    numbers = enum.IntEnum("Numbers", {"cudaMemcpyAsync_v3020": 41, "cudaLaunchKernel_v7000": 211})
    sys.modules["cupti"] = sys.modules["cupti.cupti"] = types.SimpleNamespace(
        Driver_api_trace_cbid=enum.IntEnum("None", {}), Runtime_api_trace_cbid=numbers
    )
    from torch.profiler._cuspy.trace import merge_trace_window_into_chrome_trace

    schedule = torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=1)
    with profile(schedule=schedule, record_shapes=True) as profiler:
        for _ in range(3):
            with torch.profiler.record_function("my product"):
                torch.ones(512, 512) @ torch.ones(512, 512)
            profiler.step()
    profiler.export_chrome_trace(str(folder / "host.json"))
    host = json.loads((folder / "host.json").read_text())
    calls, kernels, copies, links = [], [], [], []
    for product in (event for event in host["traceEvents"] if event["name"] == "aten::mm"):
        start = host["baseTimeNanoseconds"] + round((product["ts"] + product["dur"] / 2) * 1000)
        for cbid, work, at in ((211, kernels, start), (41, copies, start + 9000)):
            number = {"correlation_id": len(calls) + 1}
            thread = {"process_id": product["pid"], "thread_id": product["tid"]}
            calls.append({"start_ns": at, "end_ns": at + 1000, "cbid": cbid, **number, **thread})
            work.append({"start_ns": at + 2000, "end_ns": at + 7000, **number})
            links.append({"external_id": product["args"]["External id"], "external_kind": 3, **number})
    place = {"device_id": 1, "context_id": 1, "stream_id": 7, "channel": 0, "channel_type": 0}
    place |= {"graph_id": 0, "graph_node_id": 0, "annotation": None}
    launch = {f"{part}_{axis}": 2 + i for part in ("grid", "block") for i, axis in enumerate("xyz")}
    launch |= {"registers_per_thread": 32, "static_shared_memory": 0, "dynamic_shared_memory": 0}
    window = {
        "kernel": columns(kernels, name="gemm<float>", priority=0, queued=0, **place, **launch),
        "gpu_memcpy": columns(copies, bytes=4096, copy_kind=1, src_kind=1, dst_kind=3, flags=0, **place),
        "cuda_runtime": columns(calls),
        "external_correlation": columns(links),
    }
    for name in ("cuspy.json", "cuspy.pftrace"):
        merge_trace_window_into_chrome_trace(folder / "host.json", folder / name, {"columns": window})


for what in sys.argv[2:]:
    globals()[what]()
(folder / "truth.json").write_text(json.dumps(truth))
os._exit(0)  # PyTorch's autograd thread can abort a Python that exits just after a backward pass.
