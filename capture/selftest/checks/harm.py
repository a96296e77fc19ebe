"""What a capture does to a job: its speed, and its exit."""

import time

from driver.experiments import Experiments
from driver.job import Job
from driver.lab import Lab
from driver.verdict import Failed, Skipped

MEASURING_SECONDS = 0.7
SETTLING_SECONDS = 0.3
NOTICEABLY_SLOWER = 1.05
FIRST_CUDA_TO_FINALIZE = (12, 6)


def step_times(lab: Lab, job: Job, workload: str, *options: str) -> tuple[float, float]:
    """Under a capture and after it. The job steps on in between. The recording is too large to keep."""
    job.call("set_background", [workload])
    with lab.vramscope.attached(job, lab.scratch / "slowdown.vrs", *options):
        time.sleep(SETTLING_SECONDS)
        captured = job.call("step_seconds", workload, MEASURING_SECONDS)
    time.sleep(SETTLING_SECONDS)
    job.call("set_background", [])
    return captured, job.call("step_seconds", workload, MEASURING_SECONDS)


def slowdown(experiments: Experiments) -> str:
    """No ratio fails, but a job that does not survive the measurement does."""
    lab = experiments.lab
    workload, device = ("small-training", "GPU") if lab.gpu_name else ("cpu-training", "CPU")
    job = lab.start_job(keeps_cupti=False)  # Writing the buffers would count as slowdown.
    job.prepare(workload)
    job.call("step_seconds", workload, SETTLING_SECONDS)
    plain = job.call("step_seconds", workload, MEASURING_SECONDS)
    captured, detached = (seconds / plain for seconds in step_times(lab, job, workload))
    message = (
        f"a {plain * 1000:.2f} ms step of tiny operators on the {device} takes {captured:.2f}x under capture "
        f"and {detached:.2f}x after a detach"
    )
    if not lab.gpu_name:
        return message
    cuda = tuple(int(part) for part in str(lab.versions["cuda"]).split(".")[:2])
    if cuda >= FIRST_CUDA_TO_FINALIZE:
        try:
            _, finalized = step_times(lab, job, workload, "--finalize-cupti")
        except Failed as error:
            error.message = f"with --finalize-cupti, {error.message}; without it, {message}"
            raise
        message += f", or {finalized / plain:.2f}x with CUPTI shut down"
    if detached > NOTICEABLY_SLOWER:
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
