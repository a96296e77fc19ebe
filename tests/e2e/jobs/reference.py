"""What torch.profiler sees, as the answer to compare with."""

import collections
import json
import tempfile

import torch


def profile(work, cuda=False):
    activities = [torch.profiler.ProfilerActivity.CPU] + [torch.profiler.ProfilerActivity.CUDA] * cuda
    with torch.profiler.profile(activities=activities, profile_memory=True) as profiler:
        work()
    with tempfile.NamedTemporaryFile("r", suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as exported:
            events = json.load(exported)["traceEvents"]
    operators = {
        event["args"]["External id"]: event["name"] for event in events if event.get("cat") == "cpu_op"
    }
    memory = sorted((event for event in events if event["name"] == "[memory]"), key=lambda event: event["ts"])
    return {
        "operators": collections.Counter(event["name"] for event in events if event.get("cat") == "cpu_op"),
        "bytes": [event["args"]["Bytes"] for event in memory],
        "kernels": [
            [
                operators.get(event["args"].get("External id")),
                event["name"],
                event["args"]["grid"],
                event["args"]["block"],
            ]
            for event in events
            if event.get("cat") == "kernel"
        ],
    }
