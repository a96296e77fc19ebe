#!/usr/bin/env python3
"""A job's own memory under a budget. Its steps are tiny, so minutes have as many samples as a week would."""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import torch
import vramscope
from vramscope import _native


def mebibytes(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=180)
    seconds = parser.parse_args().seconds
    torch.set_num_threads(1)
    model = torch.nn.Linear(8, 8)
    optimizer = torch.optim.SGD(model.parameters())

    def train(label, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            model(torch.ones(8)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        print(f"{label}: {mebibytes('RssAnon'):.1f} MiB, and {mebibytes('RssShmem'):.1f} of ring", flush=True)

    train("alone", 2)
    with tempfile.TemporaryDirectory() as folder:
        command = [_native.program(), "attach", str(os.getpid()), "--budget", "20", "-o", f"{folder}/run.vrs"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
            for part in range(1, 7):
                train(f"after {part * seconds // 6} s", seconds / 6)
            recorder.send_signal(signal.SIGINT)
        summary = vramscope.load(f"{folder}/run.vrs").summary
    print(f"{summary['budget']['sampled_steps']:,} of {summary['steps']:,} steps were sampled")


if __name__ == "__main__":
    main()
