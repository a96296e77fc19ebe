"""Jobs in a container or a pod. The namespaces are real, and the clients are stand-ins."""

import json
import os
import shlex
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest
from harness import PATIENCE, ROOT, VRAMSCOPE, Job, Recorder, job_command, summary_of, vramscope

UNSHARE = ["unshare", "--map-root-user", "--pid", "--net", "--mount-proc", "--kill-child"]


@pytest.fixture(scope="module")
def contained():
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    with Job([*UNSHARE, *job_command("window_job.py")]) as job:
        [first] = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        client = shlex.join([sys.executable, str(ROOT / "tests/standin/container_client.py"), first])
        job.env = {
            "VRAMSCOPE_DOCKER": f"{client} trainer docker",
            "VRAMSCOPE_KUBECTL": f"{client} ml/trainer-0/main kubectl",
            "CONTAINER_PATH": f"{VRAMSCOPE.parent}:/usr/bin:/bin",
        }
        yield job


@pytest.mark.parametrize("host", ["docker://trainer", "pod://ml/trainer-0", "pod://ml/trainer-0/main"])
def test_a_job_is_listed_and_recorded_by_its_own_pid(contained, out, host):
    rows = map(json.loads, vramscope("processes", host, env=contained.env).stdout.splitlines())
    assert [row["pid"] for row in rows if row["torch_library"]] == [1]
    inside = types.SimpleNamespace(pid=1)
    with Recorder(inside, out, host=host, env=contained.env, start_new_session=True) as recorder:
        contained.call("train", 3)
        os.killpg(recorder.pid, signal.SIGINT)  # As Ctrl-C does.
        assert recorder.process.wait(PATIENCE) == 0, recorder.process.stderr.read()
    summary = summary_of(out)
    assert (summary["pid"], summary["steps"]) == (1, 3)


def test_what_goes_wrong_is_told(contained, out):
    def error(target, **changes):
        return vramscope("attach", target, "-o", out, status=1, env=contained.env | changes).stderr

    assert 'On pod://trainer-0: Error from server (NotFound): pods "trainer-0"' in error("pod://trainer-0:1")
    assert "No such container: a;b $(c)" in error("docker://a;b $(c):1")
    assert "Cannot attach to process 999" in error("pod://ml/trainer-0:999")
    for host in ("docker://trainer", "pod://ml/trainer-0"):
        assert "Install vramscope there" in error(f"{host}:1", CONTAINER_PATH="/nowhere")
    assert "process 999" in error(
        "docker://trainer:999", CONTAINER_PATH="/bin", VRAMSCOPE_REMOTE=str(VRAMSCOPE)
    )
    assert "set VRAMSCOPE_KUBECTL" in error("pod://trainer-0:1", VRAMSCOPE_KUBECTL="no-such-client")
    for host in ("docker://--privileged", "pod://", "pod://a//b", "pod://a/b/c/d"):
        assert "is not the name of a container" in error(f"{host}:1")
