"""The kernels of a first, late attach."""

from collections import defaultdict
from collections.abc import Callable

from checks.twin_comparison import TOLERANCE, GpuReference
from driver.experiments import Experiments
from driver.trace import Section
from driver.verdict import Skipped, require_none


def equal_to_twin(workload: str) -> Callable[[Experiments], str]:
    def check(experiments: Experiments) -> str:
        reference = GpuReference(experiments.reference(workload))
        recording = experiments.first_attach(workload).recording
        section = recording.trace.section(workload)
        require_none(reference.differences(section), recording.notes)
        message = f"{reference.describe()} equal torch.profiler's in name, size and operator"
        twins_time = sum(kernel.duration for kernel in reference.section.kernels)
        if twins_time == 0:
            return message
        ratio = sum(kernel.duration for kernel in section.kernels) / twins_time
        return f"{message}, and in duration within {TOLERANCE} ({ratio:.2f}x in all)"

    return check


def operators_by_stream(section: Section) -> list[list[str]]:
    """Without the streams' numbers, which differ between processes."""
    operators = defaultdict(set)
    for kernel in section.kernels:
        operators[kernel.stream].add(kernel.operator or "no operator")
    return sorted(sorted(names) for names in operators.values())


def streams(experiments: Experiments) -> str:
    message = equal_to_twin("streams")(experiments)
    expected = operators_by_stream(experiments.reference("streams").section)
    if len(expected) != 2 or ["no operator"] in expected:
        raise Skipped(f"torch.profiler itself does not tell the two streams apart: {expected}")
    recording = experiments.first_attach("streams").recording
    if (seen := operators_by_stream(recording.trace.section("streams"))) != expected:
        require_none([f"the streams have {seen} here, and {expected} in the twin"], recording.notes)
    return f"on the right two streams, {message}"
