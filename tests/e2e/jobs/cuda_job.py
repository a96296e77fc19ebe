"""PyTorch on CUDA, for the stand-in runtime. It uses no library such as cuBLAS."""

import contextlib
import ctypes
import json
import random
import sys
import time

import reference
import torch
from serving import serve
from torch import nn

MIB = 1 << 20


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1024))

    def forward(self, x):
        return torch.sigmoid(x * self.weight)


def block(size, device=0):
    return torch.empty(size, dtype=torch.uint8, device=device)


model = nn.Sequential(Scale(), nn.ReLU(), Scale()).cuda()
optimizer = torch.optim.AdamW(model.parameters())
side = torch.cuda.Stream()
old = [block(30 * MIB + 1), block(700), block(5 * MIB, device=torch.cuda.device_count() - 1)]
checkpoints, profilers, graphs = [], [], []


def train(steps):
    for _ in range(steps):
        model(torch.ones(256, 1024).cuda()).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()


def train_for(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        train(1)
        with torch.cuda.stream(side):
            torch.ones(4096, device="cuda").cos()
        time.sleep(0.005)


def profiled_training(steps):
    return reference.profile(lambda: train(steps), cuda=True)


def start_profiler(activity="CUDA"):
    profilers.append(torch.profiler.profile(activities=[getattr(torch.profiler.ProfilerActivity, activity)]))
    profilers[-1].start()


def stop_profiler():
    """Gives the number of kernels that it saw."""
    profilers[-1].stop()
    return sum("kernel" in event.name and "at::native" in event.name for event in profilers[-1].events())


def ask_standin(name, *arguments):
    return getattr(ctypes.CDLL(None), f"standin_{name}")(*arguments)


def train_behind_a_slow_kernel(milliseconds):
    """Autograd's thread launches it, on another stream, so its buffer is held while later ones come."""

    def launch(_gradient):
        with torch.cuda.stream(side):
            ask_standin("slow_next_kernel", milliseconds)
            old[1].neg_()

    hook = model[0].weight.register_hook(launch)
    model(torch.ones(256, 1024).cuda()).sum().backward()
    hook.remove()
    optimizer.step()
    optimizer.zero_grad()


def free_bytes():
    return torch.cuda.mem_get_info(0)[0]


def fill_device(spare):
    old.append(block((free_bytes() - spare) // (2 * MIB) * 2 * MIB))


def statistics(device, which):
    values = torch.cuda.memory_stats(device)
    return [values[f"{name}_bytes.all.{which}"] for name in ("allocated", "active", "reserved")]


def checkpoint():
    with torch.profiler.record_function("checkpoint"):
        checkpoints.append([statistics(device, "current") for device in (0, 1)])


def hold_events(on):
    ask_standin("hold_events", on)


def free_while_in_use():
    """Leaves a block that is freed but still active."""
    hold_events(True)
    block(12 * MIB).record_stream(side)


def exercise_allocator():
    checkpoint()
    hold_events(False)
    for _ in range(2):
        train(1)
        checkpoint()
    while old:
        old.pop()
        checkpoint()

    free_while_in_use()
    checkpoint()
    hold_events(False)
    block(1)
    checkpoint()
    torch.cuda.empty_cache()
    checkpoint()

    chance, blocks = random.Random(1), []
    for _ in range(150):
        if blocks and chance.random() < 0.45:
            blocks.pop(chance.randrange(len(blocks)))
        else:
            with torch.cuda.stream(chance.choice([side, None])):
                blocks.append(block(int(2 ** chance.uniform(1, 25)), device=chance.choice([0, 0, 1])))
        checkpoint()

    # The second only fits once the cache has been emptied, and the third never does.
    block(1000 * MIB)
    with torch.cuda.stream(side):
        block(1200 * MIB)
    checkpoint()
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        block(3000 * MIB)
    checkpoint()
    counters = torch.cuda.memory_stats(0)
    return {
        "checkpoints": checkpoints,
        "peaks": statistics(0, "peak"),
        "peak_requested": counters["requested_bytes.all.peak"],
        "retries": counters["num_alloc_retries"],
        "ooms": counters["num_ooms"],
    }


class Replay(torch.autograd.Function):
    """Replays a graph inside an operator, as torch.compile and make_graphed_callables do."""

    @staticmethod
    def forward(_context, graph):
        graph.replay()


def launch_known_work():
    x = torch.ones(1000).cuda()
    x.sin()
    with torch.cuda.stream(side):
        x.cos()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.exp().tanh()
    Replay.apply(graph)
    graph.replay()
    graphs.append(graph)
    torch.cuda.synchronize()


def replay_old_graph():
    graphs[0].replay()
    Replay.apply(graphs[0])
    graphs[0].replay()
    torch.cuda.synchronize()


if len(sys.argv) > 1:
    print(json.dumps(exercise_allocator()))
else:
    train(1)
    serve(globals())
