"""Training whose steps name themselves, alone or under torchrun. It knows nothing of vramscope.

With arguments, it calls the function that they name, and then ends.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import torch
from serving import allow_any_tracer, serve
from torch import distributed, nn
from torch.utils.data import DataLoader

torch.set_num_threads(1)
state = {}


def build(device="cpu"):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 1)).to(device)
    if distributed.is_initialized():
        model = nn.parallel.DistributedDataParallel(model)
    state.update(model=model, optimizer=torch.optim.AdamW(model.parameters()), done=0)


def train(steps, pause=0):
    losses = []
    for _ in range(steps):
        time.sleep(pause)
        state["optimizer"].zero_grad()
        with torch.profiler.record_function(f"step {state['done']}"):
            loss = state["model"](torch.randn(8, 16)).square().mean()
        loss.backward()
        state["optimizer"].step()
        state["done"] += 1
        losses.append(loss.item().hex())
    return losses


def replace_optimizer():
    state["old"], state["optimizer"] = state["optimizer"], torch.optim.SGD(state["model"].parameters(), 0.01)


def train_gan(steps):
    layers = [nn.Linear(4, 4), nn.Linear(4, 4)]
    optimizers = [torch.optim.SGD(layer.parameters(), 0.01) for layer in layers]
    for step in range(steps):
        for index, (layer, optimizer) in enumerate(zip(layers, optimizers, strict=True)):
            with torch.profiler.record_function(f"step {step}" if index == 0 else "second"):
                layer(torch.ones(4)).sum().backward()
            optimizer.step()


def train_and_end(steps, how):
    build()
    train(steps)
    time.sleep(1)  # The agent names modules a moment after their first call.
    torch.ones(3).flip(0)
    if how == "raise":
        raise ValueError("the job's own error")
    if how == "crash":
        ctypes.string_at(0)
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)


def run_out():
    with contextlib.suppress(RuntimeError):
        torch.empty(1 << 49, dtype=torch.uint8)


def count_signals():
    """Prints the number of SIGUSR2 that it gets, until its input ends."""
    signal.signal(signal.SIGUSR2, lambda *_: state.update(signals=state.get("signals", 0) + 1))
    print("{}", flush=True)
    sys.stdin.read()
    print(state["signals"], flush=True)


def leave_a_helper_and_fail():
    helper = [sys.executable, "-c", "import sys, torch; print(flush=True); sys.stdin.read()"]
    subprocess.Popen(helper, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.readline()
    nn.ReLU()(torch.ones(1))
    sys.exit(7)


def leak_on_the_gpu():
    weight, kept = nn.Parameter(torch.ones(1024, device="cuda")), []
    optimizer = torch.optim.SGD([weight], 0.01)
    while True:
        kept.append(torch.empty(100 << 20, dtype=torch.uint8, device="cuda"))
        weight.sin().sum().backward()
        optimizer.step()


def collate(batch):
    return nn.Tanh()(torch.ones(1 << 16)) + batch[0]


def train_as_a_rank(steps, with_workers=False):
    distributed.init_process_group("gloo")
    if with_workers:
        list(DataLoader(range(2), num_workers=1, multiprocessing_context="spawn", collate_fn=collate))
    build()
    train(steps, 0.05)
    distributed.barrier()


def train_as_a_rank_until(path):
    allow_any_tracer()
    train_as_a_rank(1)
    workers = iter(DataLoader(range(9), num_workers=1))
    if distributed.get_rank() == 0:
        print("{}", flush=True)
    stop = torch.zeros(1)
    while not stop.item():
        train(1, 0.05)
        distributed.all_reduce(stop.fill_(Path(path).exists()))
    del workers


def spawned_rank(rank, store):
    distributed.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    build()
    train(4, 0.2)
    distributed.barrier()
    distributed.destroy_process_group()


def spawn_ranks(store):
    torch.multiprocessing.spawn(spawned_rank, (store,), nprocs=2)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        globals()[sys.argv[1]](*map(json.loads, sys.argv[2:]))
        if distributed.is_initialized():
            distributed.destroy_process_group()  # Or gloo's threads can abort a Python that is exiting.
    else:
        build()
        train(1)
        serve(globals())
