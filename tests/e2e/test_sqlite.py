"""What `convert -o OUT.sqlite` writes, read by Python's sqlite3 and held against `summary`."""

import contextlib
import json
import re
import resource
import sqlite3
import subprocess
import sys

import pytest
from harness import ROOT, summary_of, vramscope

RECORDINGS = sorted((ROOT / "tests/fixtures").glob("*.vrs"))
QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sqlite.md").read_text(), re.DOTALL)


@pytest.fixture
def export(tmp_path):
    """Converts a file, and gives a function that answers a query about it."""
    with contextlib.ExitStack() as stack:

        def run(source):
            vramscope("convert", source, "-o", tmp_path / "out.sqlite")
            database = stack.enter_context(contextlib.closing(sqlite3.connect(tmp_path / "out.sqlite")))
            return lambda sql: database.execute(sql).fetchall()

        yield run


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_the_views_agree_with_the_summary(path, export):
    ask, summary = export(path), summary_of(path)
    assert ask("PRAGMA integrity_check") == [("ok",)]
    assert ask("PRAGMA foreign_key_check") == []
    for (view,) in ask("SELECT name FROM sqlite_master WHERE type = 'view'"):
        ask(f"SELECT * FROM {view}")
    assert set(ask("SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name")) == {
        (row["name"], row["calls"], row["total_ns"]) for row in summary["kernels"]
    }
    assert dict(ask("SELECT name, count(*) FROM operators GROUP BY name")) == {
        row["name"]: row["calls"] for row in summary["operators"]
    }
    assert dict(ask("SELECT space, max(total_allocated) FROM memory_events GROUP BY space")) == {
        space: row.get("peak_allocated_at_least", row["peak_allocated"])
        for space, row in summary["memory"].items()
    }
    assert ask("SELECT count(*) FROM steps") == [(summary["steps"] or 0,)]
    assert [text for (text,) in ask("SELECT text FROM warnings")] == summary["warnings"]
    assert not ask(
        "SELECT * FROM memory_events free JOIN memory_events made ON made.id = free.origin_id "
        "WHERE made.space != free.space OR made.address != free.address"
    )


def test_the_manuals_queries_answer(export):
    by_operator, by_step, alive = QUERIES
    ask = export(ROOT / "tests/fixtures/v1.0.vrs")
    kernel_ns = summary_of(ROOT / "tests/fixtures/v1.0.vrs")["kernel_ns"]
    assert sum(row[2] for row in ask(by_operator.replace("LIMIT 10", ""))) == pytest.approx(kernel_ns / 1e6)

    sample = ROOT / "resources/sample/train.vrs"
    ask = export(sample)
    leak = json.loads(vramscope("diagnose", sample, "--json").stdout)["findings"][0]
    left = [row[2] for row in ask(by_step)]
    assert left[-1] - left[-2] == leak["bytes_per_step"]
    assert (leak["site"]["file"], leak["site"]["line"]) in [row[1:3] for row in ask(alive)]


def test_names_stay_text_and_other_accelerators_keep_their_name(tmp_path, export):
    name = "x'); DROP TABLE raw_calls; --\"\u00e9"
    memory = {"Device Type": 12, "Device Id": 1, "Bytes": 512, "Addr": 4096, "Total Allocated": 512}
    events = [
        {
            "ph": "X",
            "cat": "kernel",
            "name": name,
            "pid": 1,
            "tid": 7,
            "ts": 5,
            "dur": 2,
            "args": {"device": 1},
        },
        {"ph": "i", "name": "[memory]", "pid": 9, "tid": 9, "ts": 6, "args": memory},
    ]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    vramscope("convert", tmp_path / "trace.json", "-o", tmp_path / "again.json")
    assert list(summary_of(tmp_path / "again.json")["memory"]) == ["xpu:1"]
    ask = export(tmp_path / "trace.json")
    assert ask("SELECT name, duration_ns, track_name FROM kernels") == [(name, 2000, "xpu:1")]
    assert ask("SELECT space, size, total_reserved FROM allocations") == [("xpu:1", 512, None)]


def test_an_earlier_databases_unfinished_changes_do_not_reach_the_new_one(tmp_path, export):
    crash = "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
    crash += "db.executescript('PRAGMA journal_mode = wal; CREATE TABLE mine (x)'); os._exit(0)"
    subprocess.run([sys.executable, "-c", crash, tmp_path / "out.sqlite"], check=True)
    assert (tmp_path / "out.sqlite-wal").exists()
    assert export(RECORDINGS[0])("SELECT name FROM sqlite_master WHERE name IN ('mine', 'kernels')") == [
        ("kernels",)
    ]


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "out.sqlite").write_text("old")
    done = vramscope(
        *("convert", RECORDINGS[0], "-o", tmp_path / "out.sqlite"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
    )
    assert "Cannot write" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.sqlite", "old")]
