#!/usr/bin/env python3
"""The longest that a job's main thread stands still while the agent is loaded, and while a capture starts."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build/release"
# It holds the GIL all the time. On a signal it prints the longest time between two readings of the clock.
JOB = """
import ctypes, gc, signal, time, torch
model = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(32, 4, 64) for _ in range(4)))
optimizer = torch.optim.AdamW(model.parameters())
model(torch.randn(8, 2, 32)).sum().backward()
optimizer.step()
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama.
asked = []
signal.signal(signal.SIGUSR1, lambda *_: asked.append(1))
print(len(gc.get_objects()), flush=True)
while True:
    longest, last = 0, time.perf_counter()
    while not asked:
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    asked.clear()
    print(longest, flush=True)
"""


def one_round(output):
    with subprocess.Popen([sys.executable, "-c", JOB], stdout=subprocess.PIPE) as job:

        def pause_during(*command):
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
            time.sleep(0.05)
            job.send_signal(10)
            return float(job.stdout.readline()) * 1e3

        try:
            objects, pid = int(job.stdout.readline()), str(job.pid)
            return objects, {
                "nothing": pause_during("true"),
                "injection": pause_during(
                    BUILD / "bin/vramscope-inject", pid, BUILD / "lib/libvramscope-agent.so"
                ),
                "heap walk": pause_during(
                    BUILD / "bin/vramscope", "attach", pid, "-o", output, "--duration=0.2", "--no-census"
                ),
            }
        finally:
            job.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    with tempfile.TemporaryDirectory() as folder:
        objects, rounds = zip(
            *(one_round(f"{folder}/a.vrs") for _ in range(parser.parse_args().rounds)), strict=True
        )
    print(f"{objects[0]:,} Python objects")
    for name in rounds[0]:
        pauses = [each[name] for each in rounds]
        print(f"{name:10} {statistics.median(pauses):.1f} ms in the median, {max(pauses):.1f} at worst")


if __name__ == "__main__":
    main()
