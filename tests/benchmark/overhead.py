#!/usr/bin/env python3
"""What each kind of capture costs a job in wall time, against a twin with none, in turns by the step."""

import argparse
import contextlib
import gc
import itertools
import math
import multiprocessing
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time

import torch
import torch._dynamo  # Optimizers import it, which would otherwise happen in every round.
import vramscope
from torch import nn
from vramscope import _native

WARM_UP_SECONDS = 0.7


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
    "nothing": (alone, 32, 200),
    "default": (at_level("operators"), 32, 200),
    "torch.profiler": (torch_profiler, 32, 200),
    "memory": (at_level("memory"), 32, 200),
    "full": (at_level("full"), 32, 200),
    "long-step": (at_level("operators"), 512, 8),
    "between-windows": (between_windows, 32, 200),
    "after-detach": (after_detach, 32, 200),
}


def job(pipe, capture, width, core):
    gc.collect()  # It writes to every object, so that the twins share no heap, as two real jobs do not.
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

    def serve():
        os.sched_setaffinity(0, {core})
        while pipe.recv():
            pipe.send(step())
        os.sched_setaffinity(0, cores)  # So that a recorder that we start may use any.

    cores = os.sched_getaffinity(0)
    serve()
    with tempfile.TemporaryDirectory() as folder, capture(folder, step):
        pipe.send(None)
        serve()
    pipe.send(None)
    os._exit(0)


class Twins:
    """Two forks of this process. They differ a little anyway, so that is measured first and divided out."""

    def __init__(self, capture, width, steps, order):
        self.pipes, self.jobs, self.order = [], [], order
        for each in (alone, capture):
            ours, theirs = multiprocessing.Pipe()
            arguments = theirs, each, width, min(os.sched_getaffinity(0))
            self.jobs.append(multiprocessing.get_context("fork").Process(target=job, args=arguments))
            self.jobs[-1].start()
            theirs.close()
            self.pipes.append(ours)
        self.bias = statistics.median(second / first for first, second in self.after_warm_up(steps))
        self.tell(False)

    def tell(self, goes_on):
        """Gives the seconds of a step alone, and under the capture."""
        times = []
        for pipe in self.pipes[:: self.order]:
            pipe.send(goes_on)
            times.append(pipe.recv())
        return times[:: self.order]

    def after_warm_up(self, steps):
        """By the clock, since a capture's start takes as long for short steps as for long ones."""
        start = time.monotonic()
        while time.monotonic() - start < WARM_UP_SECONDS:
            self.tell(True)
        return [self.tell(True) for _ in range(steps)]

    def ratio_of(self, pairs):
        return sum(second for _, second in pairs) / sum(first for first, _ in pairs) / self.bias

    def unpin_agent(self):
        """A thread that is injected inherits the twins' core, where its work would be charged to both."""
        pid = self.jobs[1].pid
        for thread in {int(name) for name in os.listdir(f"/proc/{pid}/task")} - {pid}:
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, os.sched_getaffinity(0))

    def finish(self):
        self.tell(False)
        for process in self.jobs:
            process.join()


def one_round(capture, width, steps, order):
    """The slowdown, and the seconds of a step alone."""
    twins = Twins(capture, width, steps, order)
    pairs = twins.after_warm_up(steps)
    twins.finish()
    return twins.ratio_of(pairs), statistics.fmean(own for own, _ in pairs)


def budget_round(seconds, order):
    """The same for the worst minute of a run, in which the first minute has the attach."""
    twins = Twins(alone, 32, 3000, order)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/run.vrs"
        command = [_native.program(), "attach", str(twins.jobs[1].pid), "--budget", "1", "-o", path]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
            start, by_second = time.monotonic(), [[] for _ in range(seconds)]
            while (second := int(time.monotonic() - start)) < seconds:
                by_second[second].append(twins.tell(True))
                if second == 0:
                    twins.unpin_agent()
            recorder.send_signal(signal.SIGINT)
        twins.finish()
        summary = vramscope.load(path).summary
    minutes = [list(itertools.chain(*by_second[first : first + 60])) for first in range(max(1, seconds - 59))]
    ratios = [twins.ratio_of(pairs) for pairs in minutes]
    busy = sum(second for pairs in by_second for _, second in pairs)
    print(
        f"  minutes {min(ratios):.4f} to {max(ratios):.4f}x; by the agent's own measure "
        f"{1 + summary['budget']['cost_ns'] / 1e9 / busy:.4f}x; "
        f"{summary['budget']['sampled_steps']} of {summary['steps']} steps sampled",
        flush=True,
    )
    return max(ratios), statistics.fmean(own for own, _ in minutes[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of budget, {', '.join(CASES)}; all by default")
    parser.add_argument("--rounds", type=int, default=16)
    parser.add_argument("--budget-rounds", type=int, default=4)
    parser.add_argument("--budget-seconds", type=int, default=90)
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.budget_rounds) < 2:
        parser.error("an error can only be estimated from two rounds or more")
    slowdowns = {}
    for name in arguments.cases or ["budget", *CASES]:
        if name == "budget":
            orders = [(-1) ** turn for turn in range(arguments.budget_rounds)]
            rounds = [budget_round(arguments.budget_seconds, order) for order in orders]
        else:
            rounds = [one_round(*CASES[name], (-1) ** turn) for turn in range(arguments.rounds)]
        ratios, steps = zip(*rounds, strict=True)
        mean, error = statistics.fmean(ratios), 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"{name:16} {mean:.4f}x +- {error:.4f} of {statistics.fmean(steps) * 1e3:.1f} ms", flush=True)
        slowdowns[name] = mean - 1, error
    if {"default", "torch.profiler"} <= slowdowns.keys():
        (ours, our_error), (theirs, their_error) = slowdowns["default"], slowdowns["torch.profiler"]
        error = ours / theirs * math.hypot(our_error / ours, their_error / theirs)
        print(f"default / torch.profiler slowdown: {ours / theirs:.3f} +- {error:.3f}")


if __name__ == "__main__":
    main()
