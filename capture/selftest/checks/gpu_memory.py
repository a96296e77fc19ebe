"""Compares a recording's CUDA memory with what the job itself read meanwhile."""

import itertools

from driver.experiments import Capture, Experiments
from driver.verdict import Failed, require_none

DEVICE = "cuda:0"
MIB = 1 << 20
# NVML counts what the driver sets aside for itself, and CUDA does not.
DRIVER_BYTES = 768 * MIB
DRIVER_SHARE = 0.01


def memory_differences(capture: Capture) -> list[str]:
    calls = capture.answers["memory"]
    ranges = capture.recording.ranges_with_memory(DEVICE)
    # A launched job's recording also has the warm-up.
    ranges = list(itertools.dropwhile(lambda row: row["name"] != "memory", ranges))
    expected = [checkpoint for call in calls for checkpoint in call["checkpoints"]]
    seen = [row for row in ranges if row["name"] == "checkpoint"]
    if len(seen) != len(expected):
        return [f"the job had {len(expected)} checkpoints, and {len(seen)} are recorded"]
    # Autograd's thread can still free a block while the job reads the figures, so either side may be right.
    differences = [
        f"bytes at checkpoint {number}: {ours['after']} here, {theirs} in memory_stats()"
        for number, (ours, theirs) in enumerate(zip(seen, expected, strict=True), 1)
        if theirs not in (ours["before"], ours["after"])
    ]
    peaks = [row["peak_allocated"] for row in ranges if row["name"] == "peak"]
    if peaks != (expected_peaks := [call["peak"] for call in calls]):
        differences.append(f"peaks: {peaks} here, {expected_peaks} in max_memory_allocated()")
    return differences


def memory(experiments: Experiments) -> str:
    capture = experiments.first_attach("memory")
    require_none(memory_differences(capture), capture.recording.notes)
    checkpoints = sum(len(call["checkpoints"]) for call in capture.answers["memory"])
    return (
        f"allocated, active and reserved bytes equal memory_stats() at {checkpoints} moments, as do the peaks"
    )


def device_memory(experiments: Experiments) -> str:
    capture = experiments.first_attach("memory")
    recording, readings = capture.recording, capture.answers["device-memory"]
    ours = recording.summary["memory"].get(DEVICE, {})
    if ours.get("outside_torch") is None or ours.get("capacity") is None:
        raise Failed("the recording has no sample from NVML", (f"note: {note}" for note in recording.notes))
    slack = DRIVER_BYTES + DRIVER_SHARE * readings[0]["capacity"]
    differences = []
    for figure in ("capacity", "outside_torch"):
        low, high = sorted(reading[figure] for reading in readings)
        if not max(0, low - slack) < ours[figure] <= high + slack:
            differences.append(f"{figure}: {ours[figure]} bytes here, {low} to {high} by mem_get_info()")
    require_none(differences, recording.notes)
    by_nvml, by_cuda = (
        f"{each['outside_torch'] // MIB} of {each['capacity'] // MIB} MiB" for each in (ours, readings[-1])
    )
    return f"{by_nvml} are used outside PyTorch, and mem_get_info() gives {by_cuda}"
