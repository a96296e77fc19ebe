"""The runs that several checks read. Each is made when the first check asks for it."""

import dataclasses
import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from driver.job import Job
from driver.lab import Lab
from driver.trace import Section
from driver.verdict import Broken, Failed, Skipped, Verdict
from driver.vramscope import Recording

T = TypeVar("T")

CPU_WORKLOADS = {"cpu-training", "stacks", "cpu-owners"}
# The job itself measures these, so they need no twin.
SELF_MEASURED = {"stacks", "cpu-owners", "owners", "clock", "memory", "calls", "nvtx", "pageable", "busy"}
RECORDED_WORKLOADS = {"cpu-training", "clock", "memory", "training"}
NVML_SECONDS = 0.6  # It is sampled five times a second.


@dataclass(frozen=True)
class Reference:
    """What torch.profiler saw of a workload in the twin. The repeat shows how far it agrees with itself."""

    workload: str
    section: Section
    repeat: Section


@dataclass(frozen=True)
class Capture:
    recording: Recording
    answers: Mapping[str, Any]  # What the job answered, by workload.


def outcomes_of(workloads: Sequence[str], attempt: Callable[[list[str]], T]) -> dict[str, T | Verdict]:
    """Attempts all together, and again without each that spoils the attempt."""
    outcomes: dict[str, T | Verdict] = {}
    while rest := [name for name in workloads if name not in outcomes]:
        try:
            outcomes |= dict.fromkeys(rest, attempt(rest))
        except Verdict as verdict:
            outcomes |= dict.fromkeys([verdict.workload] if verdict.workload in rest else rest, verdict)
    return outcomes


def unwrapped(outcome: T | Verdict) -> T:
    if isinstance(outcome, Verdict):
        raise outcome
    return outcome


class Experiments:
    def __init__(self, lab: Lab, workloads: Iterable[str]) -> None:
        self.lab = lab
        wanted = [name for name in dict.fromkeys(workloads) if lab.gpu_name or name in CPU_WORKLOADS]
        self._on_cpu = [name for name in wanted if name in CPU_WORKLOADS]
        on_gpu = [name for name in wanted if name not in CPU_WORKLOADS]
        # The clock goes first in every run, since its kernels also wake the GPU from its idle speed.
        self._on_gpu = list(dict.fromkeys(["clock", *on_gpu])) if on_gpu else []

    def reference(self, workload: str) -> Reference:
        return unwrapped(self._references[workload])

    def first_attach(self, workload: str) -> Capture:
        if workload not in SELF_MEASURED:
            self.reference(workload)
        return unwrapped(self._first_attach[workload])

    def recorded(self, workload: str) -> Capture:
        if workload not in SELF_MEASURED:
            self.reference(workload)
        return unwrapped(self._recorded[workload])

    @cached_property
    def _references(self) -> dict[str, Reference | Verdict]:
        twin: Job | None = None

        # All kernels are in the twin's first profile, since CUPTI mislabels those of graphs in later ones.
        def profile(workloads: list[str]) -> dict[str, Reference]:
            nonlocal twin
            with_kernels = workloads[0] not in CPU_WORKLOADS
            if with_kernels or not twin or twin.is_closed:
                twin = self.lab.fresh_job()
            twin.prepare(*["clock"] * with_kernels, *workloads)
            try:
                twin.start_profiler(with_kernels)
                if with_kernels:
                    twin.run("clock", "lead-in")  # Kineto can lose a profile's first kernels.
                for name in workloads:
                    twin.run(name)
                    twin.run(name, f"{name} again")
                trace = twin.stop_profiler()
            except Broken:
                twin.close()
                raise
            return {
                name: Reference(name, trace.section(name), trace.section(f"{name} again"))
                for name in workloads
            }

        references: dict[str, Reference | Verdict] = {}
        for workloads in (self._on_gpu, self._on_cpu):
            compared = [name for name in workloads if name not in SELF_MEASURED]
            for name, outcome in outcomes_of(compared, profile).items():
                if isinstance(outcome, Failed):
                    outcome = Skipped(f"under torch.profiler alone, {outcome.message}", outcome.details)
                references[name] = outcome if isinstance(outcome, Verdict) else outcome[name]
        figures = {
            name: dataclasses.asdict(each) for name, each in references.items() if isinstance(each, Reference)
        }
        (self.lab.results / "twin.json").write_text(json.dumps(figures))
        return references

    def _runnable(self) -> list[str]:
        return [
            name
            for name in self._on_gpu + self._on_cpu
            if name in SELF_MEASURED or isinstance(self._references[name], Reference)
        ]

    @cached_property
    def _first_attach(self) -> dict[str, Capture | Verdict]:
        def attach(workloads: list[str]) -> Capture:
            job = self.lab.fresh_job()
            job.prepare(*workloads)
            with self.lab.capture(job, "first-attach") as recording:
                answers: dict[str, Any] = {name: job.run(name) for name in workloads}
                if "memory" in workloads:
                    earlier = job.call("device_memory")
                    time.sleep(NVML_SECONDS)
                    answers["device-memory"] = [earlier, job.call("device_memory")]
            recording.path.with_suffix(".json").write_text(json.dumps(answers))
            self.lab.versions["cupti"] = recording.summary["versions"].get("cupti")
            return Capture(recording, answers)

        return outcomes_of(self._runnable(), attach)

    @cached_property
    def _recorded(self) -> dict[str, Capture | Verdict]:
        def record(workloads: list[str]) -> Capture:
            path = self.lab.results / "record.vrs"
            job = self.lab.start_job([self.lab.vramscope.program, "record", "-o", str(path), "--"])
            job.prepare(*workloads)
            answers = {name: job.run(name) for name in workloads}
            if (status := job.finish()) != 0:
                raise job.ended("exiting", status)
            path.with_suffix(".json").write_text(json.dumps(answers))
            return Capture(Recording(self.lab.vramscope, path), answers)

        return outcomes_of([name for name in self._runnable() if name in RECORDED_WORKLOADS], record)
