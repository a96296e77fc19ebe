#!/usr/bin/env python3
"""Recordings and snapshots of jobs/memory_job.py, kept in tests/fixtures/planted.

Run this file to record them again with the release build: all of them, or those that the arguments name.
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import JOBS, ROOT, Job, plant, standin_environments

FOLDER = ROOT / "tests/fixtures/planted"

OOM_CAUSES = ["leak", "capacity", "fragmentation", "private_pool", "outside_torch"]
HEALTHY = ["warm_up", "queue", "cache_by_shape", "epochs", "unfreezing", "curriculum"]
FUNCTIONS = [
    *(f"oom_{cause}" for cause in OOM_CAUSES),
    *("oom_leak_fast", "oom_leak_in_micro_batches", "oom_leak_long_under_way", "oom_capacity_layer_by_layer"),
    *("leak_small", "leak_now_and_then", "leak_late", "leak_by_concatenation"),
    *("leak_in_evaluation", "leak_without_modules", "leak_with_owners"),
    *(f"healthy_{scenario}" for scenario in HEALTHY),
]
# What the job runs before the attach.
BEFORE = {"oom_leak_long_under_way": "start_leaking"}
# The arguments of churn(). Each is recorded under the first two of SETTINGS, and measured under them all.
CHURNS = {"churn_1": (1, 30), "churn_2": (2, 60), "churn_3": (3, 150)}
SETTINGS = [
    "",
    "expandable_segments:True",
    "max_split_size_mb:32",
    "max_split_size_mb:64,max_non_split_rounding_mb:40",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:[2:8,32:2,>:1],expandable_segments:True",
    "large_segment_size_mb:32",
]


class Stored(NamedTuple):
    recording: Path
    snapshot: Path


def stored(name):
    return Stored(FOLDER / f"{name}.vrs", FOLDER / f"{name}.pickle.gz")


def stored_churn(name):
    """The files under two settings, and what PyTorch's own counters said under each of SETTINGS."""
    return [stored(f"{name}_{index}") for index in range(2)], json.loads(
        (FOLDER / f"{name}.json").read_text()
    )


def measure_churn(job, *arguments):
    truths = {}
    for settings in SETTINGS:
        job.call("reset", settings)
        truths[settings] = job.call("churn", *arguments)
    return truths


def record(names, folder):
    """The job and its Python are reached through `folder`, so that no file names the user's own folders."""

    def keep(name, *words, **options):
        recording, snapshot, _ = plant(job, folder / f"{name}.vrs", *words, **options)
        shutil.copy(recording, stored(name).recording)
        stored(name).snapshot.write_bytes(gzip.compress(snapshot.read_bytes(), mtime=0))

    (folder / "venv").symlink_to(sys.prefix)
    shutil.copytree(JOBS, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    job_env, viewer_env = standin_environments(folder / "state")
    with Job(["venv/bin/python", "memory_job.py"], job_env, cwd=folder) as job:
        job.viewer_env = viewer_env
        for name in names:
            if name in CHURNS:
                for index, settings in enumerate(SETTINGS[:2]):
                    keep(f"{name}_{index}", "churn", *CHURNS[name], settings=settings)
                truths = measure_churn(job, *CHURNS[name])
                (FOLDER / f"{name}.json").write_text(json.dumps(truths, indent=1) + "\n")
            else:
                keep(name, name, before=BEFORE.get(name))


if __name__ == "__main__":
    known = [*FUNCTIONS, *CHURNS]
    if unknown := set(sys.argv[1:]).difference(known):
        sys.exit(f"There is no {', '.join(unknown)}. There are {', '.join(known)}.")
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="job-", dir="/tmp") as scratch:
        record(sys.argv[1:] or known, Path(scratch))
