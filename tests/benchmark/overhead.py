#!/usr/bin/env python3
"""What each kind of capture costs a job in wall time, against a twin with none, in turns by the step."""

import argparse
import contextlib
import multiprocessing
import os
import random
import statistics
import tempfile
import time

import torch
import torch._dynamo  # Optimizers import it, which would otherwise happen in every round.
import vramscope
from torch import nn


@contextlib.contextmanager
def alone(folder, step):
    yield


def at_level(level):
    @contextlib.contextmanager
    def capture(folder, step):
        with vramscope.profile(folder, level=level) as profiler:
            yield
        assert vramscope.load(profiler.paths[0]).summary["dropped_events"] == 0

    return capture


@contextlib.contextmanager
def between_windows(folder, step):
    # One window first, so that whatever it leaves behind counts.
    with vramscope.profile(folder, every=2, repeat=1, count_optimizer_steps=True) as profiler:
        for _ in range(3):
            step()
        while not profiler.paths:
            time.sleep(0.05)
        yield


@contextlib.contextmanager
def after_detach(folder, step):
    with vramscope.profile(folder):
        step()
    yield


@contextlib.contextmanager
def torch_profiler(folder, step):
    torch.profiler.profile(profile_memory=True, with_stack=True).start()
    yield  # Stopping it would take longer than all the steps.


# The capture, the model's width, and how many steps make a round.
CASES = {
    "default": (at_level("operators"), 32, 100),
    "torch.profiler": (torch_profiler, 32, 100),
    "memory": (at_level("memory"), 32, 100),
    "full": (at_level("full"), 32, 100),
    "long-step": (at_level("operators"), 512, 8),
    "between-windows": (between_windows, 32, 200),
    "after-detach": (after_detach, 32, 200),
}


def job(pipe, capture, width, core):
    # The heap's layout alone moves a step by a per cent or two, so each twin gets a new one in each round.
    chance = random.SystemRandom()
    padding = [torch.empty(int(2 ** chance.uniform(0, 14))) for _ in range(2000)]
    padding[:] = chance.sample(padding, 1000)
    torch.set_num_threads(1)
    layers = (nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True) for _ in range(4))
    model = nn.Sequential(*layers)
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        start = time.perf_counter()
        model(torch.randn(2, max(8, width // 6), width)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder, capture(folder, step):
        os.sched_setaffinity(0, {core})  # Only now, so that the recorder may use any.
        while pipe.recv():
            pipe.send(step())
    pipe.send(None)
    os._exit(0)


def one_round(capture, width, steps, order):
    """The seconds of a step alone, and under the capture."""
    pipes, jobs = [], []
    for each in (alone, capture)[::order]:
        ours, theirs = multiprocessing.Pipe()
        arguments = theirs, each, width, min(os.sched_getaffinity(0))
        jobs.append(multiprocessing.get_context("fork").Process(target=job, args=arguments))
        jobs[-1].start()
        theirs.close()
        pipes.append(ours)

    def tell(pipe, goes_on):
        pipe.send(goes_on)
        return pipe.recv()

    pairs = [[tell(pipe, True) for pipe in pipes] for _ in range(steps // 4 + steps)][-steps:]
    for pipe, process in zip(pipes, jobs, strict=True):
        tell(pipe, False)
        process.join()
    return [statistics.fmean(times) for times in zip(*pairs, strict=True)][::order]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--rounds", type=int, default=16)
    arguments = parser.parse_args()
    slowdowns = {}
    for name in arguments.cases or CASES:
        rounds = [one_round(*CASES[name], (-1) ** turn) for turn in range(arguments.rounds)]
        ratios = [captured / own for own, captured in rounds]
        error = 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
        step = statistics.fmean(own for own, _ in rounds) * 1e3
        print(f"{name:16} {statistics.fmean(ratios):.3f}x +- {error:.3f} of {step:.1f} ms", flush=True)
        slowdowns[name] = statistics.fmean(ratios) - 1
    if {"default", "torch.profiler"} <= slowdowns.keys():
        print(f"default / torch.profiler slowdown: {slowdowns['default'] / slowdowns['torch.profiler']:.2f}")


if __name__ == "__main__":
    main()
