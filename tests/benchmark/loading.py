#!/usr/bin/env python3
"""Compares `vramscope summary` with Python's own loader and with `diagnose`, and times the memory panels."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VRAMSCOPE = Path(os.environ.get("VRAMSCOPE_BUILD", ROOT / "build/release")) / "bin/vramscope"
# It times the load alone and leaves at once, since freeing the objects would count against Python.
PYTHON_LOAD = """
import json, os, pickle, sqlite3, sys, time
path = sys.argv[1]
start = time.perf_counter()
data = {}
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""
NSIGHT_TABLES = [f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET", "RUNTIME")]
NSIGHT_TABLES.append("NVTX_EVENTS")
LOADERS = {
    "pickle.load": "pickle.load(open(path, 'rb'))",
    "json.load": "json.load(open(path, 'rb'))",
    "sqlite3": f"[sqlite3.connect(path).execute('SELECT * FROM ' + t).fetchall() for t in {NSIGHT_TABLES}]",
}


def measure(command, reports_time=False):
    """Seconds and peak resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed on {command[-1]}")
    return float(output) if reports_time else time.perf_counter() - start, usage.ru_maxrss * 1024


def median_of(runs):
    return [statistics.median(values) for values in zip(*runs, strict=True)]


def compare(path, rounds, python, python_limit):
    size = path.stat().st_size
    with path.open("rb") as file:
        loader = {b"\x80": "pickle.load", b"S": "sqlite3"}.get(file.read(1), "json.load")
    commands = {name: [VRAMSCOPE, name, path] for name in ("summary", "diagnose")}
    if size <= python_limit:
        commands[loader] = [python, "-c", PYTHON_LOAD.format(LOADERS[loader]), path]
    measure(commands["summary"])  # Brings the file into the page cache.
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(measure(command, reports_time=name == loader))

    print(f"{path.name}, {size / 1e6:,.0f} MB")
    our_seconds, our_bytes = median_of(runs["summary"])
    for name in commands:
        seconds, peak = median_of(runs[name])
        note = f"summary is {seconds / our_seconds:.1f}x as fast, in {our_bytes / peak:.2f} of the memory"
        if name == "summary":
            note = f"{seconds / size * 1e9:.2f} s and {peak / size:.2f} GB for each GB of input"
        elif name == "diagnose":
            note = f"{seconds / our_seconds:.2f}x the time of summary"
        print(f"  {name:12}{seconds:7.2f} s {peak / 1e6:7,.0f} MB   {note}", flush=True)
    if loader == "pickle.load":
        subprocess.run([VRAMSCOPE.with_name("live_set_benchmark"), path], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="unpacked, and trusted: pickle.load runs code")
    parser.add_argument("--rounds", type=int, default=5, help="the figures are medians of this many (5)")
    parser.add_argument("--python-limit", type=float, default=1e9, help="skip Python above this size (1e9)")
    parser.add_argument("--python", default=sys.executable, help="whose loaders to time; 3.12's are faster")
    arguments = parser.parse_args()
    subprocess.run([arguments.python, "--version"], check=True)
    for path in arguments.files:
        compare(path, arguments.rounds, arguments.python, arguments.python_limit)


if __name__ == "__main__":
    main()
