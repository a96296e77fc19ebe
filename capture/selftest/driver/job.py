"""The driver's end of a job."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from driver.child import Child
from driver.trace import Trace
from driver.verdict import Broken, Skipped, Verdict

# Importing PyTorch from a network disk, and a workload's first call, can take minutes.
LOADING_SECONDS = 300
REQUEST_SECONDS = 60
CALLS = 4
CLOCK_CALLS = 16


@contextlib.contextmanager
def blamed_on(workload: str) -> Iterator[None]:
    try:
        yield
    except Verdict as verdict:
        verdict.workload = workload
        raise


class Job(Child):
    def __init__(self, environment: Mapping[str, str], log: Path, launcher: Sequence[str] = ()) -> None:
        command = [*launcher, sys.executable, "-B", str(Path(__file__).parents[1]), "job"]
        super().__init__("the job", command, environment, log)
        self.pid = 0
        self.captures = int(bool(launcher))
        self.has_profiled = False
        self._trace_path = Path(environment["TMPDIR"]) / "profiler.json"

    def wait_for_start(self) -> None:
        self.pid = self.read("importing PyTorch", LOADING_SECONDS)["value"]

    def call(self, *request: object, activity: str = "", seconds: float = REQUEST_SECONDS) -> Any:
        """`request` is a function of job/requests.py and its arguments."""
        activity = activity or f"in {request[0]}()"
        self.send(request)
        answer = self.read(activity, seconds)
        if "error" not in answer:
            return answer["value"]
        if not answer["is_usable"]:
            self.close()
        raise Broken(f"the job raised an error while {activity}: {answer['error']}", self.log_tail())

    def prepare(self, *workloads: str) -> None:
        for workload in workloads:
            with blamed_on(workload):
                try:
                    self.call("prepare", workload, activity=f"warming up {workload}", seconds=LOADING_SECONDS)
                except Broken as error:
                    if self.captures > 0:
                        raise
                    raise Skipped(f"even without vramscope, {error.message}", error.details) from None

    def run(self, workload: str, label: str = "", calls: int = 0) -> list[Any]:
        """In a range named `label`, or else as the workload. Returns what each call answered."""
        calls = calls or (CLOCK_CALLS if workload == "clock" else CALLS)
        with blamed_on(workload):
            answers: list[Any] = self.call(
                "run", workload, label or workload, calls, activity=f"running {workload}"
            )
        return answers

    def start_profiler(self, with_kernels: bool = True) -> None:
        self.has_profiled = True
        self.call("start_profiler", with_kernels, activity="starting torch.profiler")

    def stop_profiler(self) -> Trace:
        self.call("stop_profiler", str(self._trace_path), activity="stopping torch.profiler")
        return Trace(self._trace_path)

    def finish(self) -> int:
        return self.wait("exiting", REQUEST_SECONDS)

    def log_stacks(self) -> None:
        if self.pid != 0:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGUSR1)
            time.sleep(0.5)
