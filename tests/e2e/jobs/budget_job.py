"""Steps of many small operators, which no small budget can record in full, with faults to plant."""

import random
import sys
import threading
import time

import torch
from serving import serve
from torch import nn

DEVICE = sys.argv[1]
MIB = 1 << 20
torch.set_num_threads(1)


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(256, device=DEVICE))

    def forward(self, x):
        return torch.sigmoid(x * self.weight)


model = nn.Sequential(*(Scale() for _ in range(8)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
side = torch.cuda.Stream() if DEVICE == "cuda" else None
history, released = [], threading.Event()


def block(size):
    return torch.empty(size, dtype=torch.uint8, device=DEVICE)  # block


def step(extra=lambda: None):
    model(torch.ones(16, 256, device=DEVICE)).sum().backward()
    extra()
    optimizer.step()
    optimizer.zero_grad()


def statistics():
    if DEVICE != "cuda":
        return {}
    figures = torch.cuda.memory_stats()
    return {
        "final_allocated": figures["allocated_bytes.all.current"],
        **{
            f"peak_{kind}": figures[f"{kind}_bytes.all.peak"]
            for kind in ("allocated", "active", "reserved", "requested")
        },
    }


def vary(steps):
    """The peak is late, and in one step. Another thread frees some of the blocks."""
    chance, kept = random.Random(1), []

    def churn():
        kept.append(block(chance.randrange(1, 6 * MIB if number % 50 == 0 else 50_000)))
        if side and number % 7 == 0:
            kept[-1].record_stream(side)
        if len(kept) > 9:
            del kept[chance.randrange(9)]
        if number % 100 == 0:
            thread = threading.Thread(target=kept.clear)
            thread.start()
            thread.join()
        if side and number % 300 == 0:
            torch.cuda.empty_cache()
        if number == steps - 77:
            block(100 * MIB)

    if side:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    for number in range(steps):  # noqa: B007
        step(churn)
    history[:] = kept
    return statistics()


def leak(steps, size, after=0):
    for number in range(steps):
        step()
        if number >= after:
            history.append(block(size))


def leak_until_oom(size, after):
    try:
        leak(10**6, size, after)
    except torch.OutOfMemoryError:
        return len(history)


def keep_the_latest(steps):
    for _ in range(steps):
        step()
        history.append(block(4096))
        del history[:-5]


def stall(steps, period=150):
    for number in range(1, steps + 1):
        if number % period == 0:
            time.sleep(0.3 + 0.2 * (number == 450))  # stall
        step()


def hang(steps):
    for number in range(steps):
        model(torch.ones(16, 256, device=DEVICE)).sum().backward()
        released.wait(8 if number == steps - 1 else 0)  # hang
        optimizer.step()


def infer(seconds):
    deadline = time.monotonic() + seconds
    with torch.no_grad():
        while time.monotonic() < deadline:
            model(torch.ones(16, 256, device=DEVICE))


def reset():
    history.clear()


if __name__ == "__main__":
    step()
    if sys.argv[2:] == ["for-ever"]:
        from serving import allow_any_tracer

        allow_any_tracer()
        print("{}", flush=True)
        while True:
            leak(1, 40_000)
            time.sleep(0.01)
    serve(globals())
