#!/usr/bin/env python3
"""The longest that a census stops a job, against one gc.collect() of the same heap. The job measures both."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build/release"
HEAPS = {
    "lists": "[[i] for i in range(n)]",
    "records": "[Record(i) for i in range(n // 2)]",
    "dicts": "[{'a': [i], 'b': str(i)} for i in range(n // 2)]",
    # The collector tracks none of these dicts, and never looks inside them.
    "rows": "[[row.copy()] for row in [dict.fromkeys('abcdefgh', 'text')] for _ in range(n)]",
    "table": "{str(i): [i] for i in range(n)}",
}
# It holds the GIL all the time. On a signal it prints the longest time between two readings of the clock,
# and how long a collection takes.
JOB = """
import ctypes, gc, signal, sys, time, torch
class Record:
    def __init__(self, i):
        self.number, self.items = i, [i]
model = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(32, 4, 64) for _ in range(4)))
loss = model(torch.randn(8, 2, 32)).sum()
n = int(sys.argv[2]) - len(gc.get_objects())
heap = eval(sys.argv[1])
gc.collect()
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama.
asked = []
signal.signal(signal.SIGUSR1, lambda *_: asked.append(1))
print(flush=True)
while True:
    longest, last = 0, time.perf_counter()
    while not asked:
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    asked.clear()
    start = time.perf_counter()
    gc.collect()
    print(longest, time.perf_counter() - start, flush=True)
"""


def measure(heap, objects, rounds):
    """The pauses and the collections, in seconds."""
    with subprocess.Popen([sys.executable, "-c", JOB, heap, str(objects)], stdout=subprocess.PIPE) as job:
        try:
            job.stdout.readline()
            pairs = []
            for _ in range(rounds):
                command = [BUILD / "bin/vramscope", "inspect", str(job.pid), "--json", "--duration=0.2"]
                censuses = json.loads(subprocess.check_output(command))["censuses"]
                assert all(census["whole"] and census["objects"] > 0.9 * objects for census in censuses)
                time.sleep(0.05)
                job.send_signal(10)
                pairs.append(map(float, job.stdout.readline().split()))
            return zip(*pairs, strict=True)
        finally:
            job.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    print(
        "| Objects | Heap | `gc.collect()` | Longest pause, median | At worst |", "|---" * 5 + "|", sep="\n"
    )
    for objects in (500_000, 5_000_000):
        for name, heap in HEAPS.items():
            pauses, collections = measure(heap, objects, rounds)
            collection = statistics.median(collections)
            ratios = f"{statistics.median(pauses) / collection:.2f}× | {max(pauses) / collection:.2f}×"
            print(f"| {objects:,} | {name} | {collection * 1e3:.0f} ms | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
