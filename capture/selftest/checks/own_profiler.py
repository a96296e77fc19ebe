"""CUPTI serves one profiler at a time. The job's torch.profiler must win, and vramscope must come back."""

import time
from typing import Any

from checks.clock import clock_differences
from checks.twin_comparison import GpuReference, within
from driver.experiments import Experiments
from driver.job import Job
from driver.trace import Trace
from driver.verdict import require_none
from driver.vramscope import Recording

# The agent takes CUPTI back about a second after the profiler has stopped.
RETURN_SECONDS = 2.5


def run_round(job: Job, name: str) -> list[Any]:
    """Returns the clock's timings."""
    timings = job.run("clock", f"clock {name}")
    job.run("training", f"training {name}")
    return timings


def round_differences(
    reference: GpuReference, recording: Recording, name: str, timings: list[Any]
) -> list[str]:
    differences = reference.differences(recording.trace.section(f"training {name}"))
    differences += clock_differences(recording.trace, timings, f"clock {name}")
    return within(f"the recording {name} the profiler", differences)


def sharing_differences(reference: GpuReference, recording: Recording, jobs_trace: Trace) -> list[str]:
    """For the round in which both profilers were on."""
    theirs = reference.differences(jobs_trace.section("training during"), from_kineto=True)
    differences = within("the job's own trace", theirs)
    ours = recording.trace.section("training during")
    if ours.gpu_work:
        differences += within("the recording during the profiler", reference.differences(ours))
    elif not recording.has_notice("cupti_given_up"):
        differences.append("the recording has no kernels during the profiler, and does not say why")
    return differences


def before_profiler(experiments: Experiments) -> str:
    reference = GpuReference(experiments.reference("training"))
    job = experiments.lab.unprofiled_job()
    job.prepare("clock", "training")
    with experiments.lab.capture(job, "before-profiler") as recording:
        before = run_round(job, "before")
        job.start_profiler()
        run_round(job, "during")
        jobs_trace = job.stop_profiler()
        time.sleep(RETURN_SECONDS)
        after = run_round(job, "after")
    differences = sharing_differences(reference, recording, jobs_trace)
    differences += round_differences(reference, recording, "before", before)
    differences += round_differences(reference, recording, "after", after)
    require_none(differences, recording.notes)
    return "a profiler that starts in a capture gets all its kernels, and ours are right before and after it"


def during_profiler(experiments: Experiments) -> str:
    reference = GpuReference(experiments.reference("training"))
    job = experiments.lab.fresh_job()
    job.prepare("clock", "training")
    job.start_profiler()
    run_round(job, "before")
    with experiments.lab.capture(job, "during-profiler") as recording:
        run_round(job, "during")
        jobs_trace = job.stop_profiler()
        time.sleep(RETURN_SECONDS)
        after = run_round(job, "after")
    earlier = reference.differences(jobs_trace.section("training before"), from_kineto=True)
    differences = within("the job's own trace, before the attach", earlier)
    differences += sharing_differences(reference, recording, jobs_trace)
    differences += round_differences(reference, recording, "after", after)
    require_none(differences, recording.notes)
    return "a profiler that runs at the attach keeps all its kernels, and ours are right after it"


def after_profiler(experiments: Experiments) -> str:
    reference = GpuReference(experiments.reference("training"))
    job = experiments.lab.any_job()
    job.prepare("clock", "training")
    job.start_profiler()
    run_round(job, "during")
    jobs_trace = job.stop_profiler()
    time.sleep(RETURN_SECONDS)
    with experiments.lab.capture(job, "after-profiler") as recording:
        after = run_round(job, "after")
    theirs = reference.differences(jobs_trace.section("training during"), from_kineto=True)
    differences = within("the job's own trace", theirs) + round_differences(
        reference, recording, "after", after
    )
    require_none(differences, recording.notes)
    return f"once a profiler has ended, {reference.describe()} equal the twin's, and the clock is right"
