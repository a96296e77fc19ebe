"""A second attach, windows and `record` must give what a first attach gives."""

import contextlib
import time
from collections.abc import Callable

from checks.clock import clock_differences
from checks.cpu import cpu_reference
from checks.gpu_memory import memory_differences
from checks.twin_comparison import GpuReference, allocation_differences, operator_differences, within
from driver.experiments import Experiments
from driver.job import CALLS, Job
from driver.trace import Section
from driver.verdict import Failed, Skipped, require_none
from driver.vramscope import COMMAND_SECONDS, Recording

WINDOWS = 2
PERIOD = CALLS + 2  # A window has as many steps as the twin ran.
BUSY_SECONDS = 0.1


def attached_before(experiments: Experiments, *workloads: str) -> Job:
    """A job whose workloads ran in an earlier capture."""
    job = experiments.lab.unprofiled_job()
    job.prepare(*workloads)
    if job.captures == 0:
        with experiments.lab.capture(job, "earlier-attach"):
            for workload in workloads:
                job.run(workload)
    return job


def cpu_second_attach(experiments: Experiments) -> str:
    reference = cpu_reference(experiments)
    job = attached_before(experiments, "cpu-training")
    with experiments.lab.capture(job, "cpu-second-attach") as recording:
        job.run("cpu-training")
    section = recording.trace.section("cpu-training")
    differences = operator_differences(reference, section) + allocation_differences(reference, section)
    require_none(differences, recording.notes)
    return "operators and allocations equal torch.profiler's"


def second_attach(experiments: Experiments) -> str:
    """It comes and goes while kernels run, as with a real job."""
    references = [GpuReference(experiments.reference("training"))]
    with contextlib.suppress(Skipped):  # The check `graphs` gives the reason.
        references.append(GpuReference(experiments.reference("old-graphs")))
    workloads = [reference.workload for reference in references]
    job = attached_before(experiments, "clock", *workloads)
    job.call("set_background", [*workloads, "clock"])
    with experiments.lab.capture(job, "second-attach") as recording:
        answers = {workload: job.run(workload) for workload in ("clock", *workloads)}
        time.sleep(BUSY_SECONDS)
    job.call("set_background", [])
    differences = clock_differences(recording.trace, answers["clock"])
    for reference in references:
        differences += reference.differences(recording.trace.section(reference.workload))
    require_none(differences, recording.notes)
    compared = " and ".join(f"{each.describe()} of {each.workload}" for each in references)
    return f"in a busy job, {compared} equal torch.profiler's, and the clock is right"


def check_windows(
    experiments: Experiments, job: Job, workload: str, compare: Callable[[Section], list[str]]
) -> None:
    """The job does not wait for the GPU between steps, so each window ends while kernels are under way."""
    lab = experiments.lab
    folder = lab.new_path(f"windows-of-{workload}")
    schedule = ["--every", str(PERIOD), "--active", str(CALLS), "--repeat", str(WINDOWS)]
    with lab.vramscope.attached(job, folder, *schedule) as recorder:
        job.run(workload, calls=WINDOWS * PERIOD + 1)
        for _ in range(WINDOWS):
            recorder.read("writing windows", COMMAND_SECONDS)
    differences, notes = [], []
    for last_step in range(PERIOD, WINDOWS * PERIOD + 1, PERIOD):
        path = next(folder.glob(f"iteration_{last_step}/*.vrs"), None)
        if path is None:
            raise Failed(f"no window ends with step {last_step}", recorder.log_tail())
        recording = Recording(lab.vramscope, path)
        steps = [int(name.split()[1]) for name, _, _ in recording.trace.ranges() if name.startswith("call ")]
        if steps != (expected := list(range(last_step - CALLS + 1, last_step + 1))):
            differences.append(f"a window has the steps {steps}, and should have {expected}")
        differences += within(f"up to step {last_step}", compare(recording.trace.section(None)))
        notes += recording.notes
    require_none(differences, dict.fromkeys(notes))


def cpu_windows(experiments: Experiments) -> str:
    reference = cpu_reference(experiments)
    job = experiments.lab.unprofiled_job()
    job.prepare("cpu-training")
    check_windows(experiments, job, "cpu-training", lambda section: operator_differences(reference, section))
    return f"each of {WINDOWS} windows has its {CALLS} steps, with torch.profiler's operators"


def windows(experiments: Experiments) -> str:
    reference = GpuReference(experiments.reference("training"))
    job = experiments.lab.unprofiled_job()
    job.prepare("clock", "training")
    job.run("clock")  # To wake the GPU.
    check_windows(experiments, job, "training", reference.differences)
    return f"each of {WINDOWS} windows has its {CALLS} steps, with torch.profiler's {reference.describe()}"


def cpu_record(experiments: Experiments) -> str:
    reference = cpu_reference(experiments)
    recording = experiments.recorded("cpu-training").recording
    section = recording.trace.section("cpu-training")
    differences = operator_differences(reference, section) + allocation_differences(reference, section)
    require_none(differences, recording.notes)
    return "a launched job's operators and allocations equal torch.profiler's"


def record(experiments: Experiments) -> str:
    reference = GpuReference(experiments.reference("training"))
    recording = experiments.recorded("training").recording
    differences = reference.differences(recording.trace.section("training"))
    timed = experiments.recorded("clock")
    differences += clock_differences(timed.recording.trace, timed.answers["clock"])
    require_none(differences, recording.notes)
    return f"a launched job's {reference.describe()} equal torch.profiler's, and the clock is right"


def record_memory(experiments: Experiments) -> str:
    with contextlib.suppress(Failed):
        experiments.first_attach("memory")  # Raises Skipped if the workload cannot run at all.
    capture = experiments.recorded("memory")
    require_none(memory_differences(capture), capture.recording.notes)
    return "a launched job's bytes equal memory_stats()"
