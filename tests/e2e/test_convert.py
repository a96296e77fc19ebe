"""What `convert` writes, read by PyTorch, by Python's own modules and by vramscope."""

import collections
import csv
import gzip
import io
import json
import os
import pickle
import subprocess
from decimal import Decimal

import pytest
from harness import JOB_PYTHON, ROOT, summary_of, vramscope

CAPTURE = ROOT / "tests/fixtures/v1.0.vrs"
VIEW_IN_PYTORCH = """
import contextlib, io, pickle, sys
from torch.cuda import _memory_viz as viz
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        data = pickle.load(file)
    print(viz.segsum(data).split("total_allocated: ")[1].split()[0])
    assert viz.trace(data) and viz.trace_plot(data) and viz.segment_plot(data)
    for function in (viz.segments, viz.memory):
        assert bool(function(data, format_flamegraph=str)) == bool(data["segments"])
    with contextlib.redirect_stdout(io.StringIO()):
        viz.compare(data["segments"], data["segments"][1:], format_flamegraph=str)
"""
UNPICKLE_IN_NODE = """
const {readFileSync} = require("fs");
const page = readFileSync(process.argv[1], "utf8");
const code = page.slice(page.indexOf("function unpickle("), page.indexOf("function decode_base64("));
const unpickle = new Function("console", code + "return unpickle;")({log() {}});
console.log(JSON.stringify(unpickle(new Uint8Array(readFileSync(process.argv[2])).buffer)));
"""


class BatchSizes(pickle._Unpickler):
    """Notes the most values that one instruction adds to a list or a dict."""

    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.largest = 0

    def pop_mark(self):
        values = super().pop_mark()
        self.largest = max(self.largest, len(values))
        return values


def converted(source, target, *options):
    vramscope("convert", source, "-o", target, *options)
    return target


def peaks(summary, *names):
    return {device: [row[f"peak_{name}"] for name in names] for device, row in summary["memory"].items()}


def test_every_format_survives_a_round_trip_through_vrs(cuda_files, cpu_files, out):
    sources = [*cuda_files.folder.glob("*.pickle"), cuda_files / "training.json"]
    sources += [cpu_files / name for name in ("profiled.json", "autograd.json", "timeline.raw.json.gz")]
    for source in [*sources, ROOT / "tests/fuzz/seeds/csv/graph.csv"]:
        assert summary_of(converted(source, out)) == {**summary_of(source), "format": "vramscope"}


def test_pytorchs_own_viewer_functions_accept_a_snapshot(cuda_files, cpu_files, tmp_path):
    original = cuda_files / "varied.pickle"
    sources = [original, cuda_files / "wrapped.pickle", CAPTURE, cpu_files / "profiled.json"]
    written = [converted(source, tmp_path / f"{index}.pickle") for index, source in enumerate(sources)]
    command = [JOB_PYTHON, "-c", VIEW_IN_PYTORCH, original, *written]
    totals = subprocess.check_output(command, text=True).split()
    assert len(totals) == 5
    assert totals[0] == totals[1]
    for source, copy in zip(sources[:3], written, strict=False):
        expected = peaks(summary_of(source), "allocated", "active", "reserved")
        expected.pop("cpu", None)
        assert peaks(summary_of(copy), "allocated", "active", "reserved") == expected


@pytest.fixture
def long_snapshot(tmp_path):
    """PyTorch's memory_viz page passes a batch as the arguments of one call, which fails above 125,000."""
    frames = [{"filename": "train.py", "name": "main", "line": line} for line in range(1, 2001)]
    events = [
        {
            "action": action,
            "addr": 1 << 40,
            "size": 512,
            "stream": 0,
            "time_us": 1 + turn,
            "frames": frames[:1],
        }
        for turn in range(50_001)
        for action in ("alloc", "free_requested", "free_completed")
    ]
    events[0]["frames"] = events[1]["frames"] = events[2]["frames"] = frames
    segment = {"device": 0, "address": 1 << 40, "total_size": 2 << 20, "stream": 0}
    segment["blocks"] = [{"size": 2 << 20, "requested_size": 0, "state": "inactive", "frames": []}]
    source = tmp_path / "long.pickle"
    source.write_bytes(pickle.dumps({"device_traces": [events], "segments": [segment]}))
    return source, events


def test_a_long_snapshot_comes_in_batches_as_pythons_own_does(long_snapshot, tmp_path):
    source, events = long_snapshot
    copy = converted(source, tmp_path / "copy.pickle")
    batches = BatchSizes(copy.read_bytes())
    assert batches.load()["device_traces"] == [events]
    assert batches.largest == 1000
    assert summary_of(copy) == summary_of(source)


@pytest.mark.skipif(
    "VRAMSCOPE_MEMORY_VIZ" not in os.environ,
    reason="Needs node, and VRAMSCOPE_MEMORY_VIZ to name MemoryViz.js, which PyTorch's wheels lack",
)
def test_memory_viz_unpickles_a_long_snapshot(long_snapshot, tmp_path):
    source, events = long_snapshot
    copy = converted(source, tmp_path / "copy.pickle")
    command = ["node", "-e", UNPICKLE_IN_NODE, os.environ["VRAMSCOPE_MEMORY_VIZ"], copy]
    assert json.loads(subprocess.check_output(command))["device_traces"] == [events]


def assert_slices_nest(events):
    """Perfetto drops a slice that partly overlaps another of its thread."""
    threads = collections.defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            threads[event["pid"], event["tid"]].append((event["ts"], -event["dur"]))
    for slices in threads.values():
        ends = []
        for start, negated in sorted(slices):
            ends = [end for end in ends if end > start]
            assert all(start - negated <= end for end in ends)
            ends.append(start - negated)


@pytest.mark.parametrize("name", ["trace.json", "trace.json.gz"])
def test_a_chrome_trace_is_strict_json_with_the_same_numbers(cpu_files, tmp_path, name):
    for source in (CAPTURE, cpu_files / "profiled.json"):
        content = converted(source, tmp_path / name).read_bytes()
        trace = json.loads(gzip.decompress(content) if name.endswith("gz") else content, parse_float=Decimal)
        assert_slices_nest(trace["traceEvents"])
        arrows = collections.Counter((e["cat"], e["id"]) for e in trace["traceEvents"] if e["ph"] in "sf")
        assert set(arrows.values()) == {2}

        before, after = summary_of(source), summary_of(tmp_path / name)
        for key in ("steps", "operator_calls", "kernel_ns", "kernels", "gpus", "rank", "operators"):
            assert after[key] == before[key], key
        assert peaks(after, "allocated", "reserved") == peaks(before, "allocated", "reserved")


@pytest.mark.parametrize("table", ["operators", "kernels", "modules", "sites"])
def test_each_table_as_csv(tmp_path, table):
    with converted(CAPTURE, tmp_path / "table.csv", "--table", table, "--device", "cuda:1").open() as file:
        rows = list(csv.DictReader(file))
    summary = summary_of(CAPTURE)
    expected = summary[table] + (summary["copies"] if table == "kernels" else [])
    expected = [row for row in expected if row.get("device", "cuda:1") == "cuda:1"]
    count = "allocations" if table == "sites" else "calls"
    assert sum(int(row[count]) for row in rows) == sum(row[count] for row in expected) > 0


def test_names_stay_text_in_csv(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-2", "1e5", 'a,"b"\nc']
    events = [{"ph": "X", "cat": "cpu_op", "name": name, "ts": i, "dur": 1} for i, name in enumerate(names)]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    with converted(tmp_path / "trace.json", tmp_path / "calls.csv", "--by-call").open(newline="") as file:
        cells = {row[0] for row in list(csv.reader(file))[1:]}
    assert cells == {"'=1+1", "'@SUM(A1)", "'-2", "'1e5", names[-1]}


def test_a_conversion_that_cannot_be_done_loses_nothing(cpu_files, tmp_path):
    (tmp_path / "old.pickle").write_text("old")
    done = vramscope("convert", cpu_files / "timeline.json", "-o", tmp_path / "old.pickle", status=1)
    assert "lists memory blocks by address" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    trace = cpu_files / "profiled.json"
    assert "the recording itself" in vramscope("convert", trace, "-o", trace, status=1).stderr
    assert "must end in" in vramscope("convert", trace, "-o", "out.txt", status=2).stderr
