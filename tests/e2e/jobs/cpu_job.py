"""Ordinary PyTorch on the CPU."""

import contextlib
import gc
import os
import random
import sys
import threading
import time
import traceback

import reference
import torch
from serving import serve
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.set_num_threads(1)
torch.manual_seed(0)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True) for _ in range(2))
        self.head = nn.Linear(32, 10)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return self.head(x).mean(1)


model, criterion = Net(), nn.CrossEntropyLoss()
optimizer = torch.optim.AdamW(model.parameters())
generator, critic = nn.Sequential(nn.Linear(8, 8), nn.ReLU()), nn.Sequential(nn.Linear(8, 1))
generator_optimizer, critic_optimizer = (
    torch.optim.Adam(generator.parameters()),
    torch.optim.Adam(critic.parameters()),
)
held = []


def forward_backward(network=model):
    loss = criterion(network(torch.randn(4, 8, 32)), torch.randint(10, (4,)))
    loss.backward()
    return loss.item().hex()


def train(steps, accumulate=1, network=model):
    losses = []
    for _ in range(steps):
        losses += [forward_backward(network) for _ in range(accumulate)]
        optimizer.step()
        optimizer.zero_grad()
    return losses


def train_for(seconds, accumulate=1):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        train(1, accumulate)


def profiled_training(steps):
    return reference.profile(lambda: train(steps))


def train_gan(steps):
    for _ in range(steps):
        critic(generator(torch.randn(4, 8)).detach()).sum().backward()
        critic_optimizer.step()
        critic(generator(torch.randn(4, 8))).sum().backward()
        generator_optimizer.step()


def train_with_two_optimizers(steps):
    for _ in range(steps):
        critic(generator(torch.randn(4, 8))).sum().backward()
        for each in (critic_optimizer, generator_optimizer):
            each.step()


def train_with_closure(steps):
    for _ in range(steps):
        optimizer.step(forward_backward)
        optimizer.zero_grad()


def train_beside_a_busy_thread(steps):
    def copy():
        while not finished.wait(0.0001):
            torch.ones(8).clone()

    finished, thread = threading.Event(), threading.Thread(target=copy)
    thread.start()
    train(steps)
    finished.set()
    thread.join()


def train_by_hand(steps):
    for _ in range(steps):
        forward_backward()
    optimizer.zero_grad()


def train_checkpointed(steps):
    for _ in range(steps):
        critic(checkpoint(generator, torch.randn(4, 8), use_reentrant=False)).sum().backward()
        generator_optimizer.step()


def infer(calls):
    x = torch.randn(4, 8)
    with torch.no_grad():
        for _ in range(calls):
            generator(x)


def infer_in_profiler_steps(steps):
    schedule = torch.profiler.schedule(wait=0, warmup=0, active=steps + 1)
    with torch.profiler.profile(schedule=schedule) as profiler:
        for step in range(steps):
            infer(3)
            if step + 1 < steps:
                profiler.step()


def module_paths():
    return [name for name, module in model.named_modules()]


def größe(size):
    frames, tensor = traceback.extract_stack(), torch.empty(size, dtype=torch.uint8)
    held.append(tensor)
    return [[frame.filename, frame.name, frame.lineno] for frame in reversed(frames)]


def hold(size):
    with torch.profiler.record_function("holding"):
        return größe(size)


def wander(first_size, count):
    """Allocates each size from first_size up under a random stack, and gives the stacks."""
    chance, stacks = random.Random(0), []

    def allocate():
        size = first_size + len(stacks)
        frames, _ = list(traceback.walk_stack(sys._getframe())), torch.empty(size, dtype=torch.uint8)
        stacks.append(
            [
                [frame.f_code.co_filename, getattr(frame.f_code, "co_qualname", frame.f_code.co_name), line]
                for frame, line in frames[:512]
            ]
        )

    def resumed_anywhere():
        while True:
            yield allocate()

    def descend(depth, then):
        return descend(depth - 1, then) if depth else then()

    def from_two_lines():
        next(resumed)
        next(resumed)

    def in_short_lived_code():
        for name in ("<one>", "<other>", "<third>"):
            exec(compile("allocate()", name, "exec"), {"allocate": allocate})

    def go_on(room):
        for _ in range(chance.randrange(1, 4)):
            if room == 0 or len(stacks) >= count:
                chance.choice([allocate, from_two_lines, in_short_lived_code])()
            elif chance.random() < 0.3:
                sorted([room - 1], key=go_on)  # Through C.
            else:
                descend(chance.choice([0, 0, 0, 1, 2, 7, 12]), lambda: go_on(room - 1))

    resumed = resumed_anywhere()
    for depth in (480, 500, 600, 2):
        descend(depth, lambda: go_on(2))
    while len(stacks) < count:
        go_on(3)
    return stacks


def flood(count):
    for _ in range(count):
        torch.empty(1)


def set_frozen(is_frozen):
    gc.freeze() if is_frozen else gc.unfreeze()


def let_go():
    held.clear()


def ask_too_much():
    with contextlib.suppress(RuntimeError):
        torch.empty(1 << 49, dtype=torch.uint8)  # Past the address space, or mimalloc would reserve it.
        return "allocated"
    return "raised"


def named_range(name):
    with torch.profiler.record_function(name):
        module = nn.Sequential()
        module.add_module(name.replace(".", ""), nn.Linear(2, 2))
        held.append(module)
        module(torch.ones(2))


go, done = threading.Event(), threading.Event()


def old_thread():
    go.wait()
    torch.ones(12345, dtype=torch.uint8).flip(0)
    done.set()


def run_old_thread():
    go.set()
    done.wait()
    return worker.native_id


def load_with_workers():
    data = torch.utils.data.DataLoader(
        range(8),
        num_workers=2,
        multiprocessing_context="fork",
        collate_fn=lambda batch: torch.tensor(batch).cumsum(0),
    )
    return sum(batch.item() for batch in data)


def reuse_descriptors():
    """Returns how many of its new files are closed under it, here or in a forked child."""

    def closed():
        return sum(not os.path.exists(f"/proc/self/fd/{fd}") for fd in files)

    os.closerange(3, 64)
    files = [os.open(os.devnull, os.O_RDONLY) for _ in range(20)]
    time.sleep(0.3)
    if os.fork() == 0:
        os._exit(closed())
    return closed() + os.waitstatus_to_exitcode(os.wait()[1])


def compile_model():
    global compiled
    compiled = torch.compile(model, fullgraph=True)
    train(2, network=compiled)
    torch._dynamo.config.error_on_recompile = True


def train_compiled(steps):
    losses = train(steps, network=compiled)
    return {"losses": losses, "graphs": torch._dynamo.utils.counters["stats"]["unique_graphs"]}


if len(sys.argv) > 1:
    train(int(sys.argv[1]))
    sys.exit(int(sys.argv[2]))
worker = threading.Thread(target=old_thread, daemon=True)
worker.start()
train(2)
serve(globals())
