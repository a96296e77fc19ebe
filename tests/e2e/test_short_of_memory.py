"""Wherever memory runs out, the command ends with a sentence that says so."""

import json
import resource
import subprocess

import pytest
from harness import PATIENCE, VRAMSCOPE


def run_within(mebibytes, *arguments):
    return subprocess.run(
        [VRAMSCOPE, *arguments],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20)),
    )


def test_every_limit_gives_the_answer_or_a_sentence(tmp_path):
    if run_within(256, "--version").returncode != 0:
        pytest.skip("a sanitizer's runtime cannot start with so little address space")
    events = [
        {"ph": "X", "cat": "cpu_op", "name": f"op{i}", "pid": 1, "tid": 1, "ts": 2 * i, "dur": 1}
        for i in range(20_000)
    ]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    statuses = set()
    # Below this, the loader fails before the program can say anything.
    least = next(size for size in range(16, 257, 4) if run_within(size, "--version").returncode == 0)
    for mebibytes in range(least, least + 80, 4):
        done = run_within(mebibytes, "calls", tmp_path / "trace.json")
        assert done.returncode == 0 or (done.returncode == 1 and "memory" in done.stderr), (
            mebibytes,
            done.stderr,
        )
        statuses.add(done.returncode)
    assert 1 in statuses
