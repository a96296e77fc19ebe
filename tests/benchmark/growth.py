#!/usr/bin/env python3
"""Times the commands on snapshots that grow in one direction, and prints how the time grows with them."""

import argparse
import itertools
import pickle
import tempfile
from pathlib import Path

from loading import VRAMSCOPE, measure

MIB = 1 << 20
SEGMENT = 20 * MIB
SHAPES = {
    "ooms": "a full segment and an OOM, N times",
    "holes": "a nearly empty segment and an OOM, N times",
    "lines": "N allocating lines in one function",
}


def write_snapshot(path, shape, count, edited=False):
    """An edited run has other sizes in every hundredth line, and has lost every thousandth."""
    trace, segments = [], []

    def add(action, frames, **fields):
        trace.append({"action": action, "stream": 0, "time_us": len(trace), "frames": frames, **fields})

    for number in range(count):
        if edited and number % 1000 == 500:
            continue
        start = (1 << 40) + number * SEGMENT
        frames = [{"filename": "model.py", "name": "forward", "line": 1 + number * (shape == "lines")}]
        used = 2 * MIB if shape == "holes" or (edited and number % 100 == 1) else SEGMENT
        add("segment_alloc", frames, addr=start, size=SEGMENT)
        add("alloc", frames, addr=start, size=used)
        if shape != "lines":
            add("oom", frames, device_free=MIB, size=SEGMENT)
        blocks = [{"size": used, "requested_size": used, "state": "active_allocated", "frames": frames}]
        if used < SEGMENT:
            blocks.append({"size": SEGMENT - used, "requested_size": 0, "state": "inactive", "frames": []})
        segments.append({"device": 0, "stream": 0, "address": start, "total_size": SEGMENT, "blocks": blocks})
    path.write_bytes(pickle.dumps({"device_traces": [trace], "segments": segments}))
    return path


def commands_on(folder, shape, count):
    path = write_snapshot(folder / "run.pickle", shape, count)
    edited = write_snapshot(folder / "edited.pickle", shape, count, edited=True)
    return {
        "summary": ["summary", path],
        "diagnose": ["diagnose", path],
        "diagnose --json": ["diagnose", path, "--json"],
        "whatif": ["whatif", path],
        "report": ["report", path, "-o", folder / "report.html"],
        "diff, same run": ["diff", path, path],
        "diff, edited run": ["diff", path, edited],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[1_000, 10_000, 100_000], metavar="N")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts")
    arguments = parser.parse_args()
    for shape, description in SHAPES.items():
        times = {}
        for count in arguments.counts:
            with tempfile.TemporaryDirectory() as folder:
                for name, words in commands_on(Path(folder), shape, count).items():
                    seconds = min(measure([VRAMSCOPE, *words])[0] for _ in range(arguments.rounds))
                    times.setdefault(name, []).append(seconds)
        print(f"{description}\n  {'N':18}" + "".join(f"{count:10,}" for count in arguments.counts))
        for name, row in times.items():
            ratios = "".join(f"{later / earlier:7.1f}x" for earlier, later in itertools.pairwise(row))
            print(f"  {name:18}" + "".join(f"{seconds:8.3f} s" for seconds in row) + ratios, flush=True)


if __name__ == "__main__":
    main()
