"""What a capture does to a job: its speed, and its exit."""

import time
from typing import NamedTuple

from driver.experiments import Experiments
from driver.job import Job
from driver.lab import Lab
from driver.verdict import Failed, Skipped
from driver.vramscope import Recording

MEASURING_SECONDS = 0.7
SETTLING_SECONDS = 0.3
NOTICEABLE_RATIO = 1.05
FIRST_CUDA_TO_FINALIZE = (12, 6)


class Slowdown(NamedTuple):
    captured: float
    detached: float
    notes: list[str]  # The recording's warnings.


def measure(lab: Lab, job: Job, workload: str, plain_seconds: float, *options: str) -> Slowdown:
    """The job steps on between the measurements. The recording is too large to keep."""
    path = lab.scratch / "slowdown.vrs"
    job.call("set_background", [workload])
    with lab.vramscope.attached(job, path, *options):
        time.sleep(SETTLING_SECONDS)
        captured = job.call("step_seconds", workload, MEASURING_SECONDS)
    time.sleep(SETTLING_SECONDS)
    job.call("set_background", [])
    detached = job.call("step_seconds", workload, MEASURING_SECONDS)
    return Slowdown(captured / plain_seconds, detached / plain_seconds, Recording(lab.vramscope, path).notes)


def slowdown(experiments: Experiments) -> str:
    """No ratio fails, but a job that does not survive the measurement does."""
    lab = experiments.lab
    workload, device = ("small-training", "GPU") if lab.gpu_name else ("cpu-training", "CPU")
    job = lab.start_job(keeps_cupti=False)  # Writing the buffers would count as slowdown.
    job.prepare(workload)
    job.call("step_seconds", workload, SETTLING_SECONDS)
    plain_seconds = job.call("step_seconds", workload, MEASURING_SECONDS)
    usual = measure(lab, job, workload, plain_seconds)
    message = (
        f"a {plain_seconds * 1000:.2f} ms step of tiny operators on the {device} takes "
        f"{usual.captured:.2f}x under capture and {usual.detached:.2f}x after a detach"
    )
    if min(usual.captured, usual.detached) < 1 / NOTICEABLE_RATIO:
        message += " (faster than before, so the machine's load has changed and these say little)"
    if not lab.gpu_name:
        return message
    if tuple(int(part) for part in str(lab.versions["cuda"]).split(".")[:2]) >= FIRST_CUDA_TO_FINALIZE:
        try:
            finalized = measure(lab, job, workload, plain_seconds, "--finalize-cupti")
        except Failed as error:
            error.message = f"with --finalize-cupti, {error.message}; without it, {message}"
            raise
        message += f", or {finalized.detached:.2f}x with --finalize-cupti"
        # A new warning may explain the figure, for example that CUPTI could not be shut down.
        message += "".join(f" ({note})" for note in finalized.notes if note not in usual.notes)
    if usual.detached > NOTICEABLE_RATIO:
        message += "; `vramscope attach --finalize-cupti` (CUDA 12.6 or later) shuts CUPTI down at the detach"
    return message


def exit_status(experiments: Experiments) -> str:
    lab = experiments.lab
    lab.finish_job()
    if not lab.captured_exits:
        workload = "training" if lab.gpu_name else "cpu-training"
        job = lab.fresh_job()
        job.prepare(workload)
        with lab.capture(job, "exit"):
            job.run(workload)
        lab.finish_job()
    faults = [fault for fault in lab.captured_exits if fault]
    if not faults:
        return f"every job that was attached to exits with status 0 ({len(lab.captured_exits)} in all)"
    if plain := next((fault for fault in lab.plain_exits if fault), None):
        raise Skipped(f"even without vramscope, {plain.message}", plain.details)
    raise Failed(f"after a detach, {faults[0].message}", faults[0].details)
