#!/usr/bin/env python3
"""How fast a small job runs between windows, against a twin with no vramscope, in turns by the step."""

import argparse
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


def job(pipe, folder):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Both on one core, and the recorder too.
    # The heap's layout alone moves a step by a per cent or two, so each twin gets a new one in each round.
    chance = random.SystemRandom()
    padding = [torch.empty(int(2 ** chance.uniform(0, 14))) for _ in range(2000)]
    padding[:] = chance.sample(padding, 1000)
    torch.set_num_threads(1)
    model = nn.Sequential(*(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True) for _ in range(2)))
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        start = time.perf_counter()
        model(torch.randn(4, 16, 32)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        return time.perf_counter() - start

    # One window first, so that whatever it leaves behind counts.
    options = {"every": 2, "repeat": 1, "count_optimizer_steps": True, "enabled": folder is not None}
    with vramscope.profile(folder or "", **options) as profiler:
        for _ in range(3):
            step()
        while folder and not profiler.paths:
            time.sleep(0.05)
        while pipe.recv():
            pipe.send(step())


def one_round(folder, steps, order):
    """The seconds of a step alone, and between windows."""
    pipes, jobs = [], []
    for target in (None, folder)[::order]:
        ours, theirs = multiprocessing.Pipe()
        jobs.append(multiprocessing.get_context("fork").Process(target=job, args=(theirs, target)))
        jobs[-1].start()
        pipes.append(ours)

    def step(pipe):
        pipe.send(True)
        return pipe.recv()

    pairs = [[step(pipe) for pipe in pipes] for _ in range(50 + steps)][50:]
    for pipe, process in zip(pipes, jobs, strict=True):
        pipe.send(False)
        process.join()
    return [statistics.fmean(times) for times in zip(*pairs, strict=True)][::order]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rounds = [one_round(folder, arguments.steps, (-1) ** turn) for turn in range(arguments.rounds)]
    ratios = [ours / own for own, ours in rounds]
    error = 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
    print(f"a step takes {statistics.fmean(own for own, _ in rounds) * 1e3:.1f} ms alone")
    print(f"between windows: {statistics.fmean(ratios):.4f}x that, +- {error:.4f} (two standard errors)")


if __name__ == "__main__":
    main()
