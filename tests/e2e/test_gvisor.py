"""Jobs under a real gVisor, whose ptrace does not restart system calls as Linux does."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, VRAMSCOPE, job_command

RUNSC = os.environ.get("VRAMSCOPE_RUNSC") or shutil.which("runsc")


def under_gvisor(*command):
    """What it writes to files stays inside the sandbox."""
    return subprocess.run(
        [RUNSC, *([] if os.geteuid() == 0 else ["--rootless"]), "--network=none", "do", *map(str, command)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


@pytest.fixture(scope="module", autouse=True)
def _working_gvisor():
    if not RUNSC:
        pytest.skip("gVisor's runsc is not in PATH, and VRAMSCOPE_RUNSC does not name it")
    if (trial := under_gvisor("true")).returncode != 0:
        pytest.skip(f"{RUNSC} cannot start a sandbox here: {trial.stderr.strip()}")


def test_blocked_jobs_survive_an_attach():
    tests = Path(__file__).with_name("test_blocked_jobs.py")
    cases = ["read", "sleep", "select", "poll", "join", "epoll_wait", "sendmsg"]
    chosen = [f"{tests}::test_a_blocked_call_ends_as_if_nothing_had_happened[{case}]" for case in cases]
    done = under_gvisor(sys.executable, "-m", "pytest", *chosen, f"{tests}::test_a_blocked_job_is_recorded")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_launched_job_blocks_and_is_recorded(out):
    record = shlex.join([str(VRAMSCOPE), "record", "-o", str(out), "--", *job_command("pausing_job.py")])
    summary = shlex.join([str(VRAMSCOPE), "summary", str(out), "--json"])
    done = under_gvisor("sh", "-c", f"{record} && {summary}")
    assert done.returncode == 0, done.stderr
    calls = {row["name"]: row["calls"] for row in json.loads(done.stdout)["operators"]}
    assert calls["aten::cumsum"] == 4
