#!/usr/bin/env python3
"""What each kind of capture costs a job on a real GPU. A twin for each takes turns by the step with one that
has none. Also the longest pause of a job that launches kernels, at an attach and at a detach."""

import argparse
import contextlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import torch._dynamo  # Optimizers import it, which would otherwise happen in every round.
from torch import nn

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("e2e", "e2e/jobs")]
from harness import Recorder, summary_of  # noqa: E402
from serving import allow_any_tracer  # noqa: E402

DEVICE = "cuda"
# The width, the batch's shape, and the steps of a round. The CPU limits the first, and the GPU the second.
MODELS = {"small": (32, (2, 8), 60), "large": (1024, (32, 1024), 10)}
# The options of `attach`, and whether it is over before the measurement.
CAPTURES = {
    "default": ([], False),
    "memory": (["--level", "memory"], False),
    "full": (["--level", "full"], False),
    "after-detach": ([], True),
    "after-finalize": (["--finalize-cupti"], True),
}
CASES = ["alone", "alone again", "torch.profiler", *CAPTURES]


def training(width, shape):
    layers = (nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True) for _ in range(4))
    model = nn.Sequential(*layers).to(DEVICE, torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(*shape, width, device=DEVICE, dtype=torch.bfloat16)

    def step():
        start = time.perf_counter()
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.accelerator.synchronize()
        return time.perf_counter() - start

    return step


def longest_pause(pipe):
    x, longest, last = torch.ones(1, device=DEVICE), 0, time.perf_counter()
    while not pipe.poll():
        for _ in range(100):
            x.add_(1)
            now = time.perf_counter()
            longest, last = max(longest, now - last), now
    return longest


def serve(pipe):
    allow_any_tracer()
    torch.set_num_threads(1)
    requests = {name: training(width, shape) for name, (width, shape, _) in MODELS.items()}
    requests["pause"] = lambda: longest_pause(pipe)
    requests["nothing"] = lambda: None
    requests["profile"] = lambda: torch.profiler.profile(profile_memory=True, with_stack=True).start()
    while request := pipe.recv():
        pipe.send(requests[request]())
    os._exit(0)  # Stopping the profiler would take longer than all the steps.


class Twin:
    def __init__(self):
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=serve, args=[theirs], daemon=True)
        self.process.start()
        self.pid = self.process.pid
        theirs.close()

    def ask(self, request):
        self.pipe.send(request)
        return self.pipe.recv()

    def warm_up(self):
        for model in 3 * [*MODELS]:
            self.ask(model)

    @contextlib.contextmanager
    def pause(self, pauses, name):
        self.pipe.send("pause")
        time.sleep(0.02)
        yield
        time.sleep(0.2)
        self.pipe.send("nothing")
        pauses.setdefault(name, []).append(self.pipe.recv())
        self.pipe.recv()


def measure_pauses(twin, folder, pauses):
    with twin.pause(pauses, "nothing"):
        pass
    for which in ("first", "second"):
        with twin.pause(pauses, f"{which} attach"):
            recorder = Recorder(twin, f"{folder}/pause.vrs")
            time.sleep(0.3)
        with recorder, twin.pause(pauses, "detach"):
            recorder.stop()


def one_round(folder, pauses):
    """The mean seconds of a step, by model and case."""
    twins = {case: Twin() for case in CASES}
    with ThreadPoolExecutor(len(twins)) as pool, contextlib.ExitStack() as stack:
        list(pool.map(Twin.warm_up, twins.values()))
        twins["torch.profiler"].ask("profile")

        def attach(case):
            (options, ends_first), twin = CAPTURES[case], twins[case]
            recorder = stack.enter_context(Recorder(twin, f"{folder}/{case}.vrs", *options))
            time.sleep(0.5)
            twin.warm_up()
            if ends_first:
                recorder.stop()
                twin.warm_up()
            return None if ends_first else recorder

        recorders = list(filter(None, pool.map(attach, CAPTURES)))
        seconds = {}
        for model, (_, _, steps) in MODELS.items():
            turns = [[twin.ask(model) for twin in twins.values()] for _ in range(2 + steps)][2:]
            seconds[model] = dict(zip(twins, map(statistics.fmean, zip(*turns, strict=True)), strict=True))
        list(pool.map(Recorder.stop, recorders))
        assert all(summary_of(recorder.path)["dropped_events"] == 0 for recorder in recorders)
        measure_pauses(twins["alone"], folder, pauses)
    for twin in twins.values():
        twin.pipe.send(None)
    for twin in twins.values():
        twin.process.join()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    pauses = {}
    with tempfile.TemporaryDirectory() as folder:
        rounds = [one_round(folder, pauses) for _ in range(parser.parse_args().rounds)]
    for model in MODELS:
        print(f"{model}: a step of {statistics.fmean(each[model]['alone'] for each in rounds) * 1e3:.1f} ms")
        for case in CASES[1:]:
            ratios = [each[model][case] / each[model]["alone"] for each in rounds]
            error = 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
            print(f"  {case:16} {statistics.fmean(ratios):.3f}x +- {error:.3f}")
    for name, times in pauses.items():
        median, worst = statistics.median(times) * 1e3, max(times) * 1e3
        print(f"{name:14} {median:.1f} ms in the median, {worst:.1f} at worst")


if __name__ == "__main__":
    main()
