"""What a late attach records of a job on the CPU."""

from checks.twin_comparison import allocation_differences, operator_differences
from driver.experiments import Experiments, Reference
from driver.verdict import Skipped, require_none


def cpu_reference(experiments: Experiments) -> Reference:
    reference = experiments.reference("cpu-training")
    if not reference.section.operators or not reference.section.cpu_allocations:
        raise Skipped("torch.profiler itself sees no operators or no allocations")
    return reference


def operators(experiments: Experiments) -> str:
    reference = cpu_reference(experiments)
    recording = experiments.first_attach("cpu-training").recording
    require_none(operator_differences(reference, recording.trace.section("cpu-training")), recording.notes)
    counts = reference.section.operators
    return f"{sum(counts.values())} calls of {len(counts)} operators equal torch.profiler's"


def memory(experiments: Experiments) -> str:
    reference = cpu_reference(experiments)
    recording = experiments.first_attach("cpu-training").recording
    require_none(allocation_differences(reference, recording.trace.section("cpu-training")), recording.notes)
    return f"{len(reference.section.cpu_allocations)} allocations and frees equal torch.profiler's"


def stacks(experiments: Experiments) -> str:
    capture = experiments.first_attach("stacks")
    summary, calls = capture.recording.summary, capture.answers["stacks"]
    probe = calls[0]
    differences = []
    allocated = probe["bytes"] * len(calls)
    places = [
        (site["file"], site["line"]) for site in summary["sites"] if site["allocated_bytes"] == allocated
    ]
    if places != [(probe["file"], probe["line"])]:
        differences.append(
            f"what {probe['file']}:{probe['line']} allocates is charged to {places or 'no line'}"
        )
    modules = {row["name"]: row["calls"] for row in summary["modules"] if row["root_class"] == "StackProbe"}
    if modules != (expected := dict.fromkeys(probe["modules"], len(calls))):
        differences.append(f"the calls of modules are {modules}, and should be {expected}")
    require_none(differences, capture.recording.notes)
    return "an allocation has its line, and modules have their names"
