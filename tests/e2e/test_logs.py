"""MemoryTracker's pickles, memory timelines and DeepSpeed's CSV."""

import gzip
import json
import pickle

import pytest
from harness import summary_of, vramscope

ROWS = [
    ("x", 1_000_000, 0, 1_000_000),
    ("mm", 3_500_123, 2_500_123, 4_200_321),
    ("del", 1_250_000, -2_250_123, 3_500_123),
]


def test_a_memory_tracker_file(cuda_files, tmp_path):
    saved = pickle.loads((cuda_files / "tracked.pickle").read_bytes())
    saved["num_alloc_retries"] = 3
    (tmp_path / "retried").write_bytes(pickle.dumps(saved, 2))
    for path, retries in [(cuda_files / "tracked.pickle", 0), (tmp_path / "retried", 3)]:
        summary = summary_of(path)
        memory = summary["memory"]["cuda:0"]
        for name in ("allocated", "active", "reserved"):
            assert (
                memory[f"peak_{name}"] == max(size for _, size in saved[f"memories_{name}"].values()) * 2**20
            )
        assert (summary["format"], memory["alloc_retries"]) == ("memory_tracker", retries)
        assert summary["operator_calls"] == len(saved["memories_allocated"]) > 5
        assert {row["name"]: row["index"] for row in summary["markers"]} == saved["markers"] != {}


def test_both_forms_of_a_memory_timeline(cpu_files):
    total = peak = 0
    for _, action, size, _ in json.loads(gzip.decompress((cpu_files / "timeline.raw.json.gz").read_bytes())):
        total += size if action != 3 else 0
        peak = max(peak, total)
    _, sizes = json.loads((cpu_files / "timeline.json").read_text())
    for name, expected in [("timeline.raw.json.gz", peak), ("timeline.json", max(map(sum, sizes)))]:
        summary = summary_of(cpu_files / name)
        assert summary["format"] == "memory_timeline"
        assert summary["memory"]["cuda:0"]["peak_allocated"] == expected > 0
        assert {"parameter", "gradient"} <= {row["name"].lower() for row in summary["sites"]}


def table(separator=",", end="\n", number=str, header=("node", "memory", "delta", "max_mem")):
    lines = [header, *([name, *map(number, sizes)] for name, *sizes in ROWS)]
    return "".join(separator.join(line) + end for line in lines)


@pytest.mark.parametrize(
    "content",
    [
        table().encode(),
        table(end="\r\n").encode("utf-8-sig"),
        table("\t", "\r\n").encode("utf-16"),
        table(number=lambda size: f'"{size:,}"').encode(),
        table(";", number=lambda size: f"{size:,}".replace(",", ".")).encode(),
        table(number=lambda size: f"{size}.0", header=("Node", " Memory", "DELTA", '"max mem"')).encode(),
        ("Memory of run 7,,,\n,,,\n" + table() + ",,,\n").encode(),
    ],
    ids=["plain", "excel", "unicode text", "grouped", "german", "retyped", "titled"],
)
def test_deepspeeds_table_however_it_was_saved(tmp_path, content):
    (tmp_path / "graph").write_bytes(content)
    summary = summary_of(tmp_path / "graph")
    memory = summary["memory"]["cuda:0"]
    assert (summary["format"], summary["operator_calls"]) == ("graph_csv", 3)
    assert (memory["peak_allocated"], memory["final_allocated"]) == (4_200_321, 1_250_000)


def test_a_cell_that_is_no_size_is_named(tmp_path):
    (tmp_path / "graph.csv").write_text(table().replace("4200321", "lots"))
    assert '"lots" for max_mem on line 3' in vramscope("summary", tmp_path / "graph.csv", status=1).stderr
    (tmp_path / "graph.csv").write_text(table().replace("delta", "change"))
    assert 'no column "delta"' in vramscope("summary", tmp_path / "graph.csv", status=1).stderr
