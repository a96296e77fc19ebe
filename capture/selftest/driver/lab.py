"""The folders and processes of a run.

One job lives at a time, because a GPU in exclusive mode takes only one. A job serves as many checks as it
can, because importing PyTorch is slow.
"""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from driver.child import describe_status
from driver.job import Job
from driver.verdict import Broken, Skipped
from driver.vramscope import Recording, Vramscope

KEEP_CUPTI_VARIABLE = "VRAMSCOPE_KEEP_CUPTI"
# Where the job's libraries would otherwise write to the home folder.
CACHE_VARIABLES = ("TRITON_HOME", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME")


class Lab:
    def __init__(self, program: str, scratch: Path, kept: Path | None) -> None:
        self.scratch = scratch
        self.results = kept or scratch
        environment = {name: value for name, value in os.environ.items() if name != KEEP_CUPTI_VARIABLE}
        environment |= {name: str(scratch / "cache") for name in CACHE_VARIABLES}
        environment |= {"TMPDIR": str(scratch), "PYTHONDONTWRITEBYTECODE": "1"}
        self.vramscope = Vramscope(program, environment)
        self.versions: dict[str, str | None] = {}
        self.gpu_name: str | None = None
        self.captured_exits: list[Broken | None] = []  # None is a good one.
        self.plain_exits: list[Broken | None] = []
        self._why_no_gpu = ""
        self._keeps_cupti = kept is not None
        self._job: Job | None = None
        self._job_numbers = itertools.count(1)

    def survey(self) -> None:
        """Raises Verdict if no job can run."""
        self.versions["vramscope"] = self.vramscope.output("--version").split()[-1]
        job = self.fresh_job()
        self.versions |= job.call("versions")
        try:
            gpu = job.call("gpu", activity="starting CUDA")
        except Broken as error:
            gpu = {"why_not": error.message}
            self.discard_job()
        self.gpu_name, self._why_no_gpu = gpu.get("name"), gpu.get("why_not", "")

    def require_gpu(self) -> None:
        if self.gpu_name is None:
            raise Skipped(self._why_no_gpu)

    def start_job(self, launcher: Sequence[str] = (), keeps_cupti: bool = True) -> Job:
        self.finish_job()
        environment = dict(self.vramscope.environment)
        if self._keeps_cupti and keeps_cupti:
            environment[KEEP_CUPTI_VARIABLE] = str(self.results)
        self._job = Job(environment, self.results / f"job-{next(self._job_numbers)}.log", launcher)
        self._job.wait_for_start()
        return self._job

    def any_job(self) -> Job:
        return self._job if self._job and not self._job.is_closed else self.start_job()

    def unprofiled_job(self) -> Job:
        """One that has never run torch.profiler, though it may have been captured."""
        job = self.any_job()
        return self.start_job() if job.has_profiled else job

    def fresh_job(self) -> Job:
        """One that no profiler has touched."""
        job = self.unprofiled_job()
        return job if job.captures == 0 else self.start_job()

    def finish_job(self) -> None:
        job = self._job
        if job and not job.is_closed:
            try:
                status = job.finish()
                fault = (
                    Broken(f"a job exited with {describe_status(status)}", job.log_tail()) if status else None
                )
            except Broken as error:
                fault = error
            (self.captured_exits if job.captures > 0 else self.plain_exits).append(fault)
        self._job = None

    def discard_job(self) -> None:
        if self._job:
            self._job.close()

    def new_path(self, name: str, suffix: str = "") -> Path:
        """A second try does not replace the recording of the first."""
        for number in itertools.count(1):
            path = self.results / (name if number == 1 else f"{name}-{number}")
            if not path.with_suffix(".log").exists():
                break
        return path.with_suffix(suffix)

    @contextlib.contextmanager
    def capture(self, job: Job, name: str) -> Iterator[Recording]:
        """The recording can be read after the block."""
        path = self.new_path(name, ".vrs")
        with self.vramscope.attached(job, path):
            yield Recording(self.vramscope, path)
