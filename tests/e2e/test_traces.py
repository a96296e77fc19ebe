"""Traces from torch.profiler itself, and written-out ones for the eras and GPUs that are not at hand."""

import collections
import gzip
import json

import pytest
from harness import Recording, summary_of, vramscope
from trace_events import START, device_times, kernel, span


def test_operators_steps_and_memory_are_those_in_the_file(cpu_files):
    events = json.loads((cpu_files / "profiled.json").read_text())["traceEvents"]
    recording = Recording(cpu_files / "profiled.json")
    operators = collections.Counter(event["name"] for event in events if event.get("cat") == "cpu_op")
    totals = [event["args"]["Total Allocated"] for event in events if event["name"] == "[memory]"]
    assert recording.operator_counts() == operators
    assert recording.summary["memory"]["cpu"]["peak_allocated"] == max(totals)
    assert recording.summary["memory"]["cpu"]["peak_active"] is None
    assert (recording.summary["format"], recording.summary["steps"]) == ("trace", 3)
    assert recording.phases_of(recording.steps[1]) == ["forward", "backward", "optimizer"]
    [warning] = recording.summary["warnings"]
    assert warning.endswith('--keep-metadata keeps: 1 key "environment".')


def test_stacks_modules_and_flows_are_linked(cpu_files):
    recording = Recording(cpu_files / "profiled.json")
    product = recording.named("aten::addmm")[0]
    assert "Linear_0" in product["module"]
    assert "profiled" in [function for _, function, _ in recording.stack(product)]
    backward = recording.named("AddmmBackward0")[0]
    assert recording.slices[backward["forward"]]["name"] in ("aten::addmm", "aten::linear")
    assert "Linear_1" in backward["module"]


def test_packing_and_encoding_do_not_matter(cpu_files, tmp_path):
    text = (cpu_files / "profiled.json").read_text()
    halves = [gzip.compress(half.encode()) for half in (text[:5000], text[5000:])]
    for content in (
        gzip.compress(text.encode()),
        b"".join(halves),
        *map(text.encode, ("utf-8-sig", "utf-16")),
    ):
        (tmp_path / "trace").write_bytes(content)
        assert summary_of(tmp_path / "trace") == summary_of(cpu_files / "profiled.json")


def test_a_packed_trace_that_is_cut_short_opens_as_far_as_it_goes(cpu_files, tmp_path):
    packed = gzip.compress((cpu_files / "profiled.json").read_bytes())
    (tmp_path / "cut.json.gz").write_bytes(packed[: len(packed) // 2])
    recording = Recording(tmp_path / "cut.json.gz")
    assert recording.summary["operator_calls"] > 100
    assert recording.warns("cut short")


def test_the_old_autograd_profilers_trace(cpu_files):
    assert Recording(cpu_files / "autograd.json").operator_counts()["aten::addmm"] == 2


def test_unknown_metadata_goes_nowhere_unless_asked_for(cpu_files, tmp_path):
    trace, secret = cpu_files / "profiled.json", "hunter2"
    assert secret in trace.read_text()
    for options in ([], ["--json"]):
        done = vramscope("summary", trace, *options)
        assert secret not in done.stdout + done.stderr
    for command, name in [
        ("report", "a.html"),
        *(("convert", f"a.{to}") for to in ("json", "pickle", "csv")),
    ]:
        vramscope(command, trace, "-o", tmp_path / name)
        assert secret.encode() not in (tmp_path / name).read_bytes()
    for options in ([], ["--keep-metadata"]):
        vramscope("convert", trace, "-o", tmp_path / "a.vrs", *options)
        asked = vramscope("summary", tmp_path / "a.vrs", "--json", "--keep-metadata").stdout
        assert (secret in asked) == bool(options)
    assert secret not in vramscope("summary", tmp_path / "a.vrs", "--json").stdout
    vramscope("convert", trace, "-o", tmp_path / "a.json", "--keep-metadata")
    assert json.loads((tmp_path / "a.json").read_text())["environment"] == "API_TOKEN=hunter2"


def test_kernels_find_their_operators_through_launches(opened):
    def events(mm_id, add_id, launch="cudaLaunchKernel"):
        return [
            kernel("gemm", 40, 30, 2, **{"External id": mm_id}),
            kernel("add", 70, 5, 1, **{"External id": add_id}),
            kernel("replayed", 80, 9, 3, **{"External id": 3}),
            span("cpu_op", "aten::mm", 0, 20, **{"External id": 1}),
            span("cpu_op", "aten::add", 30, 20, **{"External id": 2}),
            span("cuda_runtime", launch, 5, 2, correlation=2),
            span("cuda_driver", "cuLaunchKernel", 35, 2, correlation=1),
            span("cuda_runtime", "cudaGraphLaunch", 60, 2, correlation=3),
            span("gpu_user_annotation", "ProfilerStep#1", 40, 49, 0, 7),
        ]

    # In the second, as in 2023, the external id only repeats the correlation.
    for trace in (events(1, 2), events(2, 1), events(1, 2, "hipLaunchKernel")):
        recording = opened(trace, distributedInfo={"rank": 5, "world_size": 8})
        assert device_times(recording) == {"aten::mm": 30_000, "aten::add": 5000}
        summary = recording.summary
        assert (summary["kernel_ns"], summary["gpus"]["0"]["busy_ns"]) == (44_000, 44_000)
        assert (summary["rank"], summary["world_size"], summary["steps"]) == (5, 8, 0)


def test_a_trace_from_2021(opened):
    recording = opened(
        [
            span("Operator", "ProfilerStep#6", 0, 100, "9", "9"),
            span(
                "Operator",
                "aten::mm",
                1,
                20,
                "9",
                "9",
                **{"External id": 4, "Call stack": "a.py(3): f;b.py(8): g"},
            ),
            span("Runtime", "cudaLaunchKernel", 5, 2, "9", "9", correlation=11, **{"external id": 4}),
            span("Kernel", "gemm", 40, 30, 0, "stream 7", correlation=11, stream="7", grid="[4, 2, 1]"),
            span("Memcpy", "Memcpy HtoD", 75, 5, 0, "stream 7", bytes="4096"),
        ]
    )
    assert (recording.summary["steps"], device_times(recording)["aten::mm"]) == (1, 30_000)
    assert [(row["stream"], row["grid"], row["bytes"]) for row in recording.gpu] == [
        (7, [4, 2, 1], 0),
        (7, [0, 0, 0], 4096),
    ]
    assert recording.stack(recording.named("aten::mm")[0]) == [["a.py", "f", 3], ["b.py", "g", 8]]


def test_memory_on_rocm_is_put_in_order_of_time(opened):
    def change(time, size, total):
        args = {
            "Device Type": 6,
            "Device Id": 0,
            "Addr": 4096,
            "Total Allocated": total,
            "Total Reserved": 8192,
        }
        return {**span("cpu_instant_event", "[memory]", time, 0, Bytes=size, **args), "ph": "i"}

    memory = opened([change(9, -512, 1024), change(3, 512, 1536)]).summary["memory"]["cuda:0"]
    assert (memory["peak_allocated"], memory["final_allocated"], memory["peak_reserved"]) == (
        1536,
        1024,
        8192,
    )


@pytest.mark.parametrize(
    ("start", "duration", "warning"),
    [
        (-START, 5, "stamped at time 0"),
        (10**11, 5, "outside the capture"),
        (-(10**9), 5, "outside the capture"),
        (55, 10**12, "far past the end"),
        (55, 30, "running into the next"),
    ],
)
def test_a_kernel_with_wrong_times_is_reported_and_spares_the_axis(opened, start, duration, warning):
    sound = [kernel("good", time, 5, time) for time in range(10, 100, 10)]
    recording = opened([span("cpu_op", "aten::mm", 0, 100), kernel("bad", start, duration, 1), *sound])
    assert recording.warns(warning)
    assert (recording.summary["duration_ns"], recording.summary["kernel_calls"]) == (100_000, 10)
