"""Repeats work on a GPU that an attach could upset, and checks each result, until its input ends."""

import select
import sys
import threading
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e/jobs"))
from serving import allow_any_tracer

allow_any_tracer()
print("{}", flush=True)  # Before CUDA starts, so that the first attach races with that.
torch.manual_seed(0)
weights = torch.randn(256, 256, device="cuda") / 16
side = torch.cuda.Stream()


def compute():
    x = weights
    for _ in range(20):
        x = torch.tanh(x @ weights)
    return x.sum()


def eager():
    return compute().item()


def threads():
    results = []

    def on_a_stream():
        with torch.cuda.stream(side):
            results.append(eager())

    thread = threading.Thread(target=on_a_stream)
    thread.start()
    results.append(eager())
    thread.join()
    return results


def captured():
    """In the default mode, an unsafe CUDA call on any thread of the process spoils the capture."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(side):
        graph.capture_begin()
        result = compute()
        graph.capture_end()
    return graph, result


def captures():
    graph, result = captured()
    graph.replay()
    value = result.item()
    del graph, result
    torch.cuda.empty_cache()
    return value


def replays(kept=[]):  # noqa: B006
    if not kept:
        kept.extend(captured())
    for _ in range(20):
        kept[0].replay()
    return kept[1].item()


def allocations():
    pinned = torch.ones(1 << 18, pin_memory=True)
    value = pinned.cuda(non_blocking=True).sum().item()
    torch.cuda.empty_cache()
    return value


def profiles():
    with torch.profiler.profile():
        return eager()


torch.cuda.synchronize()
with torch.cuda.stream(side):
    eager()  # cuBLAS cannot start inside a capture.
work = globals()[sys.argv[1]]
expected = work()
while not select.select([sys.stdin], [], [], 0)[0]:
    assert work() == expected, "the result has changed"
