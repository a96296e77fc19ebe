#!/usr/bin/env python3
"""How fast a small job runs between windows, against the same process with no recorder, in turns."""

import argparse
import random
import statistics
import tempfile
import time

import torch
import vramscope
from torch import nn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=150)
    parser.add_argument("--steps", type=int, default=60)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model = nn.Sequential(*(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True) for _ in range(2)))
    optimizer = torch.optim.AdamW(model.parameters())

    def train(steps):
        times = []
        for _ in range(steps):
            start = time.perf_counter()
            model(torch.randn(4, 16, 32)).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            times.append(time.perf_counter() - start)
        return statistics.fmean(times)

    def alone():
        train(20)
        return train(arguments.steps)

    def between_windows(folder):
        # One window first, so that whatever it leaves behind counts.
        with vramscope.profile(folder, every=2, repeat=1, count_optimizer_steps=True) as profiler:
            while not profiler.paths:
                train(1)
            return alone()

    train(200)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(arguments.rounds):
            if random.random() < 0.5:
                own, ours = alone(), between_windows(folder)
            else:
                ours, own = between_windows(folder), alone()
            ratios.append(ours / own)
    medians = sorted(statistics.median(random.choices(ratios, k=len(ratios))) for _ in range(1000))
    print(f"a step of {own * 1e3:.1f} ms takes {statistics.median(ratios):.4f}x as long between windows")
    print(f"95% interval of that median: {medians[25]:.4f} to {medians[975]:.4f}")


if __name__ == "__main__":
    main()
