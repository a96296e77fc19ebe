#!/usr/bin/env python3
"""Attaches at random moments to jobs that start, fork, block and exit, and checks that none is harmed.

The seed fixes the jobs and the delays. Where in a job an attach lands also depends on the machine.
"""

import argparse
import collections
import contextlib
import json
import os
import queue
import random
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
VRAMSCOPE = Path(os.environ.get("VRAMSCOPE_BUILD", HERE.parents[1] / "build/release")) / "bin/vramscope"
JOB = [os.environ.get("VRAMSCOPE_JOB_PYTHON", sys.executable), HERE / "job.py"]
PATIENCE = 90
ACTIVITIES = ["work", "threads", "fork", "spawn", "write", "wait", "signals"]
ENDINGS = ["exit", "slow exit", "_exit", "C exit", "exec"]
# Weights. PyTorch takes seconds to import, so most of its jobs are forked from a server that has done so.
KINDS = {"plain": 55, "forked": 44, "importing": 1}
# In seconds, roughly how long such a job takes to start and to end.
START_AND_END = {"plain": (0.05, 0.03), "forked": (0.02, 0.3), "importing": (3, 0.3)}


class HarmError(Exception):
    pass


def plans(count, seed):
    """Each attach of a job comes after a delay. The last may instead race with the job's end."""
    chance = random.Random(seed)
    while count > 0:
        [kind] = chance.choices(list(KINDS), list(KINDS.values()))
        start, end = START_AND_END[kind]
        attaches = [
            {
                "delay": chance.uniform(0, 0.02 if number else 2 * start),
                "level": chance.choice(["memory", "operators", "full"]),
                "duration": chance.uniform(0.001, 0.06),
            }
            for number in range(min(count, chance.choice([1, 1, 1, 2, 3, 6])))
        ]
        count -= len(attaches)
        yield {
            "kind": kind,
            "imports_torch": kind == "importing",
            "seed": chance.getrandbits(32),
            "activities": chance.sample(ACTIVITIES, chance.randint(1, 3)),
            "ending": chance.choice(ENDINGS),
            "status": chance.choice([0, 0, 3, 42]),
            "attaches": attaches,
            # From the start of the last attach to the order to end.
            "end_offset": chance.choice([None, chance.uniform(0, 0.06), -(end * chance.random() ** 2)]),
        }


class Process:
    """job.py, in a process group of its own, so that its children go with it."""

    def __init__(self, *arguments):
        self.errors = tempfile.TemporaryFile("a+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        self.process = subprocess.Popen([*JOB, *arguments], bufsize=0, start_new_session=True, **pipes)

    def tell(self, text):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(text.encode() + b"\n")

    def hear(self):
        if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
            raise HarmError("it hangs")
        line = self.process.stdout.readline()
        try:
            return json.loads(line) if line else ["ended", self.process.wait(PATIENCE)]
        except subprocess.TimeoutExpired:
            raise HarmError("it hangs at its end") from None

    def complaints(self):
        self.errors.seek(0)
        return self.errors.read()

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.errors.close()


class Worker:
    """Runs one job at a time."""

    def __init__(self, output):
        self.output = output
        self.server = Process("--server")
        self.outcomes = collections.Counter()
        self.harms = []

    def attach(self, pid, level, duration):
        command = [VRAMSCOPE, "attach", pid, "-o", self.output, "--level", level, "--duration", duration]
        try:
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            raise HarmError("the attach hangs") from None
        if done.returncode == 0:
            return "recorded"
        if done.returncode != 1 or "vramscope: " not in done.stderr:
            raise HarmError(f"the attach ended with status {done.returncode}: {done.stderr}")
        reason = done.stderr.rpartition("vramscope: ")[2].strip()
        return "refused: " + re.sub(r"(?<=rocess )\d+", "N", reason)

    def attach_as_planned(self, job, pid, plan):
        offset = plan["end_offset"]
        for attach in plan["attaches"]:
            time.sleep(attach["delay"])
            if attach is plan["attaches"][-1] and offset is not None:
                order = threading.Timer(max(offset, 0), job.tell, ["end"])
                order.start()
                time.sleep(max(-offset, 0))
            self.outcomes[self.attach(pid, attach["level"], attach["duration"])] += 1
        if offset is None:
            job.tell("end")
        else:
            order.join()

    def run(self, plan):
        is_forked = plan["kind"] == "forked"
        job = self.server if is_forked else Process()
        try:
            job.tell(json.dumps(plan))
            self.attach_as_planned(job, job.hear()[1] if is_forked else job.process.pid, plan)
            for expected in (["done"], ["ended", plan["status"]]):
                if (heard := job.hear()) != expected:
                    raise HarmError(f"expected {expected}, but got {heard}")
            if job.complaints():
                raise HarmError("it complains")
        except HarmError as harm:
            self.harms.append(harm)
            print(f"HARMED: {harm}\n  {json.dumps(plan)}\n{job.complaints()}", flush=True)
            if is_forked:
                self.server.close()
                self.server = Process("--server")
        finally:
            if not is_forked:
                job.close()

    def run_all(self, waiting):
        with contextlib.suppress(queue.Empty):
            while True:
                self.run(waiting.get_nowait())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="attaches")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=2, help="jobs at a time")
    options = parser.parse_args()

    waiting = queue.SimpleQueue()
    for plan in plans(options.count, options.seed):
        waiting.put(plan)
    jobs = waiting.qsize()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.workers) as pool:
        workers = [Worker(f"{folder}/{number}.vrs") for number in range(options.workers)]
        try:
            list(pool.map(lambda worker: worker.run_all(waiting), workers))
        finally:
            for worker in workers:
                worker.server.close()

    outcomes = sum((worker.outcomes for worker in workers), collections.Counter())
    harmed = sum(len(worker.harms) for worker in workers)
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome}")
    print(f"{outcomes.total()} attaches to {jobs} jobs, {harmed} harmed")
    return 1 if harmed else 0


if __name__ == "__main__":
    sys.exit(main())
