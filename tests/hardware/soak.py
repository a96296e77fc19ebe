#!/usr/bin/env python3
"""Attaches again and again to jobs that keep a real GPU busy, and checks that none is harmed."""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))
from harness import JOB_PYTHON, PATIENCE, VRAMSCOPE, Job, Recorder  # noqa: E402

WORK = ["eager", "threads", "captures", "replays", "allocations", "profiles"]


def soak(work, options, seconds):
    """Returns the number of attaches, and what went wrong. The job ends during the last one."""
    chance, count = random.Random(f"{work} {options}"), 0
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
        try:
            with Job([JOB_PYTHON, HERE / "restless_job.py", work], stderr=log) as job:
                end = time.monotonic() + seconds
                while time.monotonic() < end:
                    time.sleep(chance.uniform(0, 0.1))
                    command = [VRAMSCOPE, "attach", str(job.pid), "-o", f"{folder}/{count}.vrs", *options]
                    command += ["--level", chance.choice(["memory", "operators", "operators", "full"])]
                    command += ["--duration", f"{chance.uniform(0.001, 0.3):.3f}"]
                    count += 1
                    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
                    assert done.returncode == 0 and job.process.poll() is None, done.stderr  # noqa: PT018
                with Recorder(job, f"{folder}/last.vrs") as recorder:
                    assert (status := job.finish()) == 0, f"the job ended with status {status}"
                    assert recorder.process.wait(PATIENCE) == 0
            return count + 1, ""
        except Exception as error:
            log.seek(0)
            return count, f"{error!r}\n{log.read()[-1500:]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=f"of {', '.join(WORK)}; all by default")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    cases = list(itertools.product(arguments.work or WORK, ([], ["--finalize-cupti"])))
    with ThreadPoolExecutor(len(cases)) as pool:
        results = list(pool.map(lambda case: soak(*case, arguments.seconds), cases))
    for (work, options), (count, harm) in zip(cases, results, strict=True):
        print("HARMED" if harm else "passed", work, *options, f"in {count} attaches", harm)
    return any(harm for _, harm in results)


if __name__ == "__main__":
    sys.exit(main())
