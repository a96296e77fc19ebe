"""Each importer counts and names what it was given and did not understand."""

import gzip
import json
import pickle

import pytest
from harness import ROOT, Recording, assert_survives_vrs, summary_of
from trace_events import span

SEEDS = ROOT / "tests/fuzz/seeds"
OPERATOR = span("cpu_op", "aten::mm", 0, 40)


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (span("acme_op", "gemm", 50, 5), 'neither as operators nor as GPU work: 2 events "acme_op"'),
        (OPERATOR | {"ph": "N"}, '2 events "ph: N"'),
        (OPERATOR | {"ph": "C", "name": "power"}, '2 counter samples "power"'),
        (OPERATOR | {"ph": "i", "name": "fault"}, '2 instant events "fault"'),
        (OPERATOR | {"ph": "M", "name": "num_cpus"}, '2 metadata events "num_cpus"'),
        (OPERATOR | {"sf": 7}, '2 event keys "sf"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_traces_events(opened, event, words):
    [warning] = opened([OPERATOR, event, event]).summary["warnings"]
    assert words in warning


def test_a_traces_own_keys_are_named_but_not_shown(opened):
    [warning] = opened([OPERATOR], environment="hunter2", schemaVersion=1).summary["warnings"]
    assert ("environment" in warning, "hunter2" in warning, "schemaVersion" in warning) == (
        True,
        False,
        False,
    )


def test_a_thousand_names_make_a_short_warning(opened):
    events = [OPERATOR | {"ph": "C", "name": f"counter {number}"} for number in range(1000)]
    [warning] = opened([OPERATOR, *events]).summary["warnings"]
    assert len(warning) < 600


@pytest.mark.parametrize(
    ("seed", "change", "words"),
    [
        ("snapshot", lambda data: data.update(novel=1), '1 key "novel"'),
        ("snapshot", lambda data: data["segments"][0].update(novel=1), '1 segment key "novel"'),
        ("snapshot", lambda data: data["segments"][0]["blocks"][0].update(novel=1), '1 block key "novel"'),
        ("snapshot", lambda data: data["device_traces"][0][0].update(novel=1), '1 event key "novel"'),
        (
            "snapshot",
            lambda data: data["device_traces"][0].append({"action": "swap", "size": 1, "frames": []}),
            '1 allocator event "swap"',
        ),
        ("tracker", lambda data: data.update(novel=1), '1 key "novel"'),
        ("flight_0", lambda data: data.update(novel=1), '1 key "novel"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pickles_keys_and_events(tmp_path, seed, change, words):
    source = SEEDS / f"pickle/{seed}.pickle"
    data = pickle.loads(source.read_bytes())
    change(data)
    (tmp_path / source.name).write_bytes(pickle.dumps(data))
    assert not Recording(source).warns("Not understood")
    assert Recording(tmp_path / source.name).warns(f"Not understood, and left out: {words}.")
    assert_survives_vrs(tmp_path / source.name, tmp_path)


def test_a_tables_columns(tmp_path):
    (tmp_path / "file").write_text("node,memory,delta,max_mem,flops\nadd,10,10,10,4\n")
    assert Recording(tmp_path / "file").warns('1 column "flops"')


@pytest.mark.parametrize(
    "content",
    [
        (SEEDS / "pickle/snapshot.pickle").read_bytes(),
        (SEEDS / "json/timeline_raw.json").read_bytes(),
        json.dumps({"traceEvents": [OPERATOR]}).encode(),
        json.dumps([OPERATOR]).encode(),
    ],
    ids=["snapshot", "timeline", "trace", "bare trace"],
)
def test_what_follows_the_end_is_read_or_reported(tmp_path, content):
    def summary(version):
        (tmp_path / "file").write_bytes(version)
        return summary_of(tmp_path / "file")

    whole = summary(content)
    assert summary(content + b"\r\n") == whole
    for longer in (content * 2, gzip.compress(content) + b"more"):
        assert len(summary(longer)["warnings"]) > len(whole["warnings"])
