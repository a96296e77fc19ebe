"""Compares the census at a detach with what the job has planted."""

from checks.gpu_memory import DEVICE
from driver.experiments import Capture, Experiments
from driver.verdict import require_none


def owner_differences(capture: Capture, workload: str, device: str) -> list[str]:
    rows = [row for row in capture.recording.diagnosis.get("owners", []) if row["device"] == device]
    differences = []
    for path, planted in capture.answers[workload][-1]["owners"].items():
        found = sum(row["bytes"] for row in rows if row["path"].endswith(path))
        if found != planted:
            differences.append(f"{path}: {found} bytes here, {planted} planted")
    return differences


def cpu_owners(experiments: Experiments) -> str:
    capture = experiments.first_attach("cpu-owners")
    require_none(owner_differences(capture, "cpu-owners", "cpu"), capture.recording.notes)
    return "a census names a list of views, a gradient and a graph, with their bytes"


def owners(experiments: Experiments) -> str:
    capture = experiments.first_attach("owners")
    differences = owner_differences(capture, "owners", DEVICE)
    libraries = {
        part["name"]: part["bytes"]
        for account in capture.recording.diagnosis.get("accounts", [])
        for part in account["parts"]
        if account["device"] == DEVICE and part["kind"] == "library"
    }
    if (planted := capture.answers["owners"][-1]["library_bytes"]) not in libraries.values():
        differences.append(
            f"libraries: {libraries} here, {planted} bytes taken from the driver through ctypes"
        )
    require_none(differences, capture.recording.notes)
    return "a census names a list of views, a gradient, a graph and a library's own block, with their bytes"
