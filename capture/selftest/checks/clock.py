"""Compares kernels' times with the job's own clock, so that no fault of CUPTI's clock can fool both sides."""

from collections.abc import Mapping, Sequence

from driver.experiments import Experiments
from driver.trace import Trace
from driver.verdict import require_none

# CUPTI converts the GPU's times to the host's, which can be off by some hundreds of microseconds.
SLACK_US = 1000
# The job does nothing but wait for the kernel, so the kernel fills most of the wait.
LEAST_SHARE_OF_WAIT = 0.75


def clock_differences(trace: Trace, timings: Sequence[Mapping[str, int]], label: str = "clock") -> list[str]:
    """`timings` are the answers of the workload `clock`, which ran under that label."""
    first, last = trace.span(label)
    starts = [start for name, start, _ in trace.ranges() if name == "timed" and first <= start <= last]
    kernels = trace.section(label).kernels
    if not len(timings) == len(starts) == len(kernels):
        return [f"the job timed {len(timings)} kernels; {len(kernels)} are recorded, in {len(starts)} ranges"]

    # Each range began between `before` and `launched`, which places the recording on the job's clock.
    pairs = list(zip(timings, starts, strict=True))
    earliest_origin = max(timing["before"] / 1000 - start for timing, start in pairs)
    latest_origin = min(timing["launched"] / 1000 - start for timing, start in pairs)
    if earliest_origin > latest_origin + SLACK_US:
        return [f"ranges drift from the job's clock by {earliest_origin - latest_origin:.0f} µs"]
    origin = (earliest_origin + latest_origin) / 2

    differences, fills_a_wait = [], False
    for number, (timing, kernel) in enumerate(zip(timings, kernels, strict=True), 1):
        wait = (timing["synchronized"] - timing["launched"]) / 1000
        start = origin + kernel.start - timing["launched"] / 1000
        end = start + kernel.duration
        if start < -SLACK_US or end > wait + SLACK_US:
            differences.append(
                f"timed kernel {number} is recorded from {start:.0f} to {end:.0f} µs after its launch, "
                f"but the job had waited for it after {wait:.0f} µs"
            )
        fills_a_wait |= kernel.duration >= LEAST_SHARE_OF_WAIT * wait - SLACK_US
    if not fills_a_wait:
        longest = max(kernel.duration for kernel in kernels)
        shortest_wait = min(timing["synchronized"] - timing["launched"] for timing in timings) / 1000
        differences.append(
            f"timed kernels last {longest:.0f} µs at most, in waits of {shortest_wait:.0f} or more"
        )
    return differences


def clock(experiments: Experiments) -> str:
    capture = experiments.first_attach("clock")
    timings = capture.answers["clock"]
    require_none(clock_differences(capture.recording.trace, timings), capture.recording.notes)
    return (
        f"{len(timings)} kernels lie between their launch and their synchronise by the job's own clock, "
        f"within {SLACK_US} µs"
    )
