"""What says why a job is slow: CUDA's calls, NVTX, pageable copies, graphs, NVML and the threads."""

from typing import Any

from driver.experiments import Experiments
from driver.verdict import require_none


def by_name(rows: list[Any]) -> dict[str, Any]:
    return {row["name"]: row for row in rows}


def cuda_calls(experiments: Experiments) -> str:
    capture = experiments.first_attach("calls")
    made = len(capture.answers["calls"])
    seen = by_name(capture.recording.summary["cuda_calls"])
    counts = {
        word: sum(row["calls"] for name, row in seen.items() if word in name)
        for word in ("LaunchKernel", "StreamSynchronize")
    }
    require_none(
        [
            f"{count} calls of {word}, and the job made {made} or more"
            for word, count in counts.items()
            if count < made
        ],
        capture.recording.notes,
    )
    return f"{counts['LaunchKernel']} launches and {counts['StreamSynchronize']} waits for a stream"


def nvtx(experiments: Experiments) -> str:
    capture = experiments.first_attach("nvtx")
    answers = capture.answers["nvtx"]
    least, most = (sum(answer[key] for answer in answers) for key in ("least", "most"))
    seen = by_name(capture.recording.summary["nvtx_ranges"])
    differences = []
    for name in ("selftest outer", "selftest inner"):
        row = seen.get(name, {"calls": 0, "total_ns": 0})
        if row["calls"] != len(answers) or not least <= row["total_ns"] <= most:
            differences.append(
                f"{name}: {row['calls']} ranges of {row['total_ns']} ns, "
                f"and the job made {len(answers)} of {least} to {most} ns"
            )
    require_none(differences, capture.recording.notes)
    return f"{2 * len(answers)} nested ranges, within the job's own times"


def pageable(experiments: Experiments) -> str:
    capture = experiments.first_attach("pageable")
    answers = capture.answers["pageable"]
    copies = [copy["args"] for copy in capture.recording.trace.copies()]
    differences = []
    for kind, size in answers[0].items():
        seen = ["pageable" in copy for copy in copies if copy.get("bytes") == size]
        if seen != [kind == "pageable"] * len(answers):
            differences.append(f"of {len(answers)} {kind} copies, {len(seen)} came, {sum(seen)} as pageable")
    require_none(differences, capture.recording.notes)
    return f"{len(answers)} pageable copies are told from {len(answers)} pinned ones"


def graph_operators(experiments: Experiments) -> str:
    capture = experiments.first_attach("new-graph")
    replays = len(capture.answers["new-graph"])
    seen = by_name(capture.recording.summary["graph_operators"])
    counts = {name: seen.get(name, {}).get("calls", 0) for name in ("aten::cos_", "aten::sigmoid_")}
    require_none(
        [
            f"{count} kernels of {name} in {replays} replays"
            for name, count in counts.items()
            if count != replays
        ],
        capture.recording.notes,
    )
    return f"the kernels of {replays} replays have the operators that were captured"


def counters(experiments: Experiments) -> str:
    recording = experiments.first_attach("busy").recording
    seen = recording.summary["gpu_counters"].get("cuda:0", {})
    limits = {"busy": 1, "watts": 1.5 * (seen.get("watts_limit") or 2000), "clock_mhz": 4000}
    known = {key: seen[key] for key in limits if seen.get(key) is not None}
    wrong = [f"{key} is {value}" for key, value in known.items() if not 0 < value <= limits[key]]
    require_none(wrong if known else ["NVML gave no counter"], recording.notes)
    return "on average " + ", ".join(f"{key} {value:.4g}" for key, value in known.items())


def threads(experiments: Experiments) -> str:
    recording = experiments.first_attach("stacks").recording
    main = next((each for each in recording.diagnosis["threads"] if each["name"] == "MainThread"), None)
    files = [frame["file"] for frame in main["stack"]] if main else []
    is_whole = any(file.endswith("__main__.py") for file in files)
    require_none([] if is_whole else [f"the main thread's stack has {files}"], recording.notes)
    return f"the main thread's {len(files)} frames were read from outside"
