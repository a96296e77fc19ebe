"""JSON that is printed to a terminal must not be able to steer it."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from harness import vramscope

# Each end of the range, with the neighbours that need no escape, and after a backslash.
NAME = "~\x7f\x80\x9b31m\\\x9f\xa0\u0100\u20ac"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@pytest.fixture
def trace(tmp_path):
    inputs = {"Input Dims": [[2]], "Input type": [NAME]}
    events = [
        {"ph": "X", "cat": category, "name": NAME, "pid": 1, "tid": 1, "ts": 1, "dur": 5, "args": inputs}
        for category in ("user_annotation", "cpu_op")
    ]
    path = tmp_path / "run" / f"{NAME}.json"
    path.parent.mkdir()
    path.write_text(json.dumps({NAME: {NAME: [NAME]}, "traceEvents": events}, ensure_ascii=False))
    return path


def parsed(text):
    assert CONTROLS.findall(text) == []
    assert "\xa0\u0100\u20ac" in text
    return json.loads(text)


def test_what_the_commands_print(trace):
    summary = parsed(vramscope("summary", trace, "--json", "--keep-metadata").stdout)
    assert summary["operators"][0]["name"] == NAME
    assert summary["metadata"] == {NAME: {NAME: [NAME]}}
    assert parsed(vramscope("summary", trace.parent, "--json").stdout)["runs"][0]["path"].endswith(trace.name)
    assert parsed(vramscope("calls", trace).stdout)["ranges"][0]["name"] == NAME
    assert parsed(vramscope("diff", trace, trace, "--json").stdout)["operators"][0]["name"] == NAME


def test_a_chrome_trace(trace, tmp_path):
    vramscope("convert", trace, "-o", tmp_path / "out.json", "--keep-metadata")
    exported = parsed((tmp_path / "out.json").read_text())
    assert exported[NAME] == {NAME: [NAME]}
    assert {event["name"] for event in exported["traceEvents"] if event["ph"] == "X"} == {NAME}


def test_the_json_in_a_database(trace, tmp_path):
    vramscope("convert", trace, "-o", tmp_path / "out.sqlite", "--keep-metadata")
    with closing(sqlite3.connect(tmp_path / "out.sqlite")) as database:
        assert parsed(dict(database.execute("SELECT * FROM metadata"))[f"user/{NAME}"]) == {NAME: [NAME]}
