"""Trains on three threads, and checks the losses against an undisturbed run. It imports PyTorch late."""

import gc
import hashlib
import itertools
import os
import sys
import threading

from serving import serve

stopping = threading.Event()
results, threads = {}, []


def train(seed, goes_on):
    import torch

    chance = torch.Generator().manual_seed(seed)
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Tanh(), torch.nn.Linear(16, 16))
    for parameter in model.parameters():
        parameter.data.normal_(generator=chance)
    optimizer, losses, steps = torch.optim.Adam(model.parameters()), hashlib.sha256(), 0
    while goes_on(steps):
        loss = (model(x := torch.randn(4, 16, generator=chance)) - x).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.update(loss.item().hex().encode())
        steps += 1
    return steps, losses.hexdigest()


def begin():
    import torch

    torch.set_num_threads(1)
    train(0, lambda step: step < 1)
    stopping.clear()

    def run(seed):
        results[seed] = train(seed, lambda _: not stopping.wait(0.002))

    threads[:] = [threading.Thread(target=run, args=[seed]) for seed in range(3)]
    for thread in threads:
        thread.start()


def has_same_losses_undisturbed():
    stopping.set()
    for thread in threads:
        thread.join()
    return [
        steps > 0 and train(seed, lambda step, steps=steps: step < steps)[1] == losses
        for seed, (steps, losses) in sorted(results.items())
    ]


def churn(count):
    return sum(len(bytes(600 + size % 9000)) for size in range(count))


def scatter(count):
    """Tensors of one kilobyte among old objects, which a thread goes on replacing."""
    import torch

    litter = []
    for _ in range(count):
        litter += [[] for _ in range(100)]
        results[len(results)] = torch.empty(250)
    gc.collect()

    def replace():
        for turn in itertools.count():
            litter[turn * 7919 % len(litter)] = [[turn], torch.nn.Identity() if turn % 50 == 0 else {}]

    threading.Thread(target=replace, daemon=True).start()


def start_again():
    os.execv(sys.executable, [sys.executable, __file__])


serve(globals())
