#!/usr/bin/env python3
"""Attaches to busy, ordinary jobs on a real GPU, and compares with PyTorch's own figures.

The jobs start together, since that is slow, and then have the GPU in turn. It needs 60 GiB.
"""

import argparse
import contextlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "e2e"), str(HERE.parents[1] / "capture/selftest")]
from harness import JOB_PYTHON, Job, Recorder, vramscope  # noqa: E402

from checks.twin_comparison import GpuReference  # noqa: E402
from driver.experiments import Reference  # noqa: E402
from driver.trace import Trace  # noqa: E402

COMPARED_STEPS = 2
JUDGED_STEPS = 12
ON_LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"}


class Case(NamedTuple):
    scenario: str
    finding: str | None = None  # The kind that must be among the findings.
    allocator: str = ""


CASES = {
    **{name: Case(name) for name in ("gpt2", "checkpointing", "generate", "ddp", "fsdp", "convolutions")},
    **{name: Case(name) for name in ("compiled", "compiled_graphs")},
    "expandable": Case("short_gpt2", allocator="expandable_segments:True"),
    "malloc_async": Case("short_gpt2", allocator="backend:cudaMallocAsync"),
    "leak": Case("leak", "leak"),
    "slow_loader": Case("slow_loader", "data_wait"),
    "tiny_operators": Case("tiny_operators", "launch_overhead"),
    "synchronising": Case("synchronising", "synchronisation"),
    "oom": Case("short_gpt2", "oom"),  # Last, since it fills the device.
}


def start(name, folder):
    case = CASES[name]
    with (folder / f"{name}.log").open("w") as log:
        env = {**ON_LOOPBACK, "PYTORCH_CUDA_ALLOC_CONF": case.allocator}
        job = Job([JOB_PYTHON, HERE / "jobs.py"], env, stderr=log)
    job.call("prepare", case.scenario)
    return job


def record(name, job, folder):
    """Leaves NAME-first.vrs with the job's figures and trace of the same steps, and NAME.vrs to judge."""
    job.send("work_until_asked")
    with Recorder(job, folder / f"{name}-first.vrs") as recorder:
        time.sleep(0.1)
        job.send("measure", "compared", COMPARED_STEPS)
        job.answer()
        (folder / f"{name}-figures.json").write_text(json.dumps(job.answer()))
        recorder.stop()
    if name == "oom":
        with Recorder(job, folder / "oom.vrs") as recorder:
            (folder / "oom.txt").write_text(job.call("fill_the_device"))
            recorder.stop()
    else:
        job.send("work_until_asked")
        vramscope("attach", job.pid, "-o", folder / f"{name}.vrs", "--steps", JUDGED_STEPS, "--level", "full")
    job.send("profile", str(folder / f"{name}-trace.json"), ["lead-in", "compared", "again"], COMPARED_STEPS)
    if name != "oom":
        job.answer()
    job.answer()


def differences_of(name, folder):
    first, case = folder / f"{name}-first.vrs", CASES[name]
    differences = []
    if "cudaMallocAsync" not in case.allocator:
        ranges = json.loads(vramscope("calls", first, "--device", "cuda:0").stdout)["ranges"]
        [ours] = (row for row in ranges if row["name"] == "compared")
        for key, theirs in json.loads((folder / f"{name}-figures.json").read_text()).items():
            if ours[key] != theirs:
                differences.append(f"{key}: {ours[key]} here, {theirs} in memory_stats()")

    converted = folder / "converted.json"
    vramscope("convert", first, "-o", converted)
    theirs = Trace(folder / f"{name}-trace.json")
    reference = GpuReference(Reference(name, theirs.section("compared"), theirs.section("again")))
    differences += reference.differences(Trace(converted).section("compared"))
    converted.unlink()

    findings = json.loads(vramscope("diagnose", folder / f"{name}.vrs", "--json").stdout)["findings"]
    kinds = [finding["kind"] for finding in findings]
    if case.finding and case.finding not in kinds:
        differences.append(f"there is no finding of {case.finding}")
    return differences, f"{reference.describe()}; findings: {', '.join(kinds)}"


def record_all(names, folder):
    """Returns what went wrong, by name."""
    failures = {}
    with contextlib.ExitStack() as jobs, ThreadPoolExecutor(len(names)) as pool:
        starts = {name: pool.submit(start, name, folder) for name in names}
        failures |= {name: each.exception() for name, each in starts.items() if each.exception()}
        exits = {}
        for name in (name for name in names if name not in failures):
            try:
                job = jobs.enter_context(starts[name].result())
                record(name, job, folder)
                exits[name] = pool.submit(job.finish)
            except Exception as error:
                failures[name] = error
        failures |= {name: f"status {each.result()}" for name, each in exits.items() if each.result() != 0}
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the recordings, traces and logs")
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--recorded", action="store_true", help="only compare what the folder has")
    options = parser.parse_args()
    names, folder = options.cases or list(CASES), options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    failures = {} if options.recorded else record_all(names, folder)
    status = 0
    for name in names:
        try:
            differences, seen = (
                ([repr(failures[name])], "") if name in failures else differences_of(name, folder)
            )
        except Exception as error:  # One case must not cost the results of the others.
            differences, seen = [repr(error)], ""
        print("FAILED" if differences else "passed", name, seen)
        print("".join(f"    {line}\n" for line in differences[:5]), end="", flush=True)
        status |= bool(differences)
    return status


if __name__ == "__main__":
    sys.exit(main())
