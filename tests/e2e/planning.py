"""Holds what `vramscope plan` predicts against really making the change, for the tests and the benchmark."""

import contextlib
import json
import os
from dataclasses import dataclass

from harness import (
    GLOO,
    JOBS,
    Job,
    Recorder,
    job_command,
    standin_environments,
    summary_of,
    torchrun,
    vramscope,
)

# The most by which the peak allocated may be off, by kind of change.
BOUNDS = {"two runs": 0.02, "one run": 0.03, "edit": 0.05, "model": 0.10}
RESERVED_BOUND = 0.10


@dataclass
class Comparison:
    predicted: dict
    real: dict

    def error(self, total="peak_allocated"):
        return self.predicted[total] / self.real[total] - 1

    def holds(self, bound):
        if self.predicted["fits"] and not self.real["fits"]:
            return False
        has_cache = self.predicted["peak_reserved"] is not None
        return abs(self.error()) <= bound and (
            not has_cache or abs(self.error("peak_reserved")) <= RESERVED_BOUND
        )


def plan(*arguments):
    [answer] = json.loads(vramscope("plan", *arguments, "--json").stdout)["memory"].values()
    return answer


def changes_of(option):
    """An option of a plan, as plan_job.py takes it."""
    flags = option["flags"] or []
    values = dict(zip(flags, [*flags[1:], None], strict=False))
    changes = {"checkpoint": option["checkpointed"], "drop": "--drop-unread" in flags}
    changes |= {name: values[f"--{name}"] for name in ("optimizer", "precision") if f"--{name}" in values}
    if "--batch" in values:
        changes["batch"] = option["batch"]
    return changes | ({"settings": values["--alloc-conf"]} if "--alloc-conf" in values else {})


class Lab:
    """Runs plan_job.py on the stand-in, each time on an empty device, and remembers what it has run."""

    def __init__(self, job, viewer_env, folder):
        self.job, self.viewer_env, self.folder = job, viewer_env, folder
        self.peaks, self.files = {}, {}

    def run(self, model, batch, settings="", **changes):
        key = json.dumps([model, batch, settings, changes])
        if key not in self.peaks:
            self.job.call("reset", settings)
            self.peaks[key] = self.job.call("run", {"model": model, "batch": batch, **changes})
        return self.peaks[key]

    def record(self, model, batch, level="operators", **changes):
        """The level "snapshot" gives PyTorch's own."""
        key = json.dumps([model, batch, level, changes])
        if key in self.files:
            return self.files[key]
        path = self.folder / f"{model}-{batch}-{len(self.files)}.{'pickle' if level == 'snapshot' else 'vrs'}"
        self.job.call("reset", "", level == "snapshot")
        options = {"model": model, "batch": batch, **changes}
        if level == "snapshot":
            self.job.call("run", options)
            self.job.call("dump", str(path))
        else:
            with Recorder(self.job, path, "--level", level, env=self.viewer_env) as recorder:
                self.job.call("run", {**options, "keep": True})
                recorder.stop()
        self.files[key] = path
        return path

    def record_on_gloo(self, model, batch, ranks, level="operators", **changes):
        """On the CPU. Gives the first rank's recording."""
        folder = self.folder / f"gloo-{len(os.listdir(self.folder))}"
        options = json.dumps({"model": model, "batch": batch, "device": "cpu", **changes})
        command = (
            [*torchrun(ranks), JOBS / "plan_job.py", options]
            if ranks > 1
            else job_command("plan_job.py", options)
        )
        folder.mkdir()
        target = folder if ranks > 1 else folder / "rank0.vrs"
        vramscope("record", "--level", level, "-o", target, "--", *command, env=GLOO)
        return min(folder.rglob("*.vrs"))

    def sharded(self, model, batch, ranks, units):
        path = self.record_on_gloo(model, batch, ranks, "memory", units=units)
        return {"fits": True, "peak_allocated": summary_of(path)["memory"]["cpu"]["peak_allocated"]}


@contextlib.contextmanager
def open_lab(folder):
    job_env, viewer_env = standin_environments(folder / "state")
    with Job(job_command("plan_job.py"), job_env) as job:
        yield Lab(job, viewer_env, folder)
