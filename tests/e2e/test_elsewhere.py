"""Jobs behind ssh, and files in S3. Both servers are real, on loopback."""

import io
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import boto3
import pytest
import zstandard
from harness import (
    PATIENCE,
    ROOT,
    Child,
    Recorder,
    Recording,
    attach_once_free,
    free_port,
    job_command,
    names_in,
    summary_of,
    vramscope,
    wait_for_summary,
    wait_until,
)
from ssh_server import is_listening, ssh_server


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    with ssh_server(tmp_path_factory.mktemp("ssh")) as environment:
        yield environment


def test_a_capture_through_ssh_equals_a_local_one(window_job, ssh, out, tmp_path):
    recordings = []
    for host, path in ((None, out), ("node", tmp_path / "remote.vrs")):
        with Recorder(window_job, path, "--level", "full", host=host, env=ssh) as recorder:
            window_job.call("train", 3)
            recordings.append(recorder.detach())
    local, remote = recordings
    assert remote.operator_counts() == local.operator_counts()
    assert remote.summary["warnings"] == local.summary["warnings"]
    assert (remote.summary["pid"], remote.summary["steps"]) == (window_job.pid, 3)
    assert remote.summary["operator_shapes"]
    with Recorder(window_job, out, "--steps", 2, host="node", env=ssh) as recorder:
        window_job.call("train", 5)
        assert recorder.wait().summary["steps"] == 2


def test_a_lost_connection_detaches_and_keeps_what_arrived(window_job, ssh, out, tmp_path):
    with Recorder(window_job, out, host="node", env=ssh) as recorder:
        window_job.call("train", 3)
        wait_for_summary(out, lambda summary: summary["steps"] == 3)
        [client] = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        os.kill(int(client), signal.SIGKILL)
        assert recorder.process.wait(PATIENCE) == 1
    recording = Recording(out)
    assert recording.summary["steps"] == 3
    assert recording.warns("The connection to node was lost")
    assert not recording.warns("unfinished")
    attach_once_free(window_job, tmp_path / "again.vrs", 0.1)


def test_what_goes_wrong_on_the_other_machine_is_told(window_job, ssh, out):
    def error(target, **changes):
        return vramscope("attach", target, "-o", out, status=1, env=ssh | changes).stderr

    assert "On node: Cannot attach to process 4194300: there is no such process" in error("node:4194300")
    assert "VRAMSCOPE_REMOTE" in error(f"node:{window_job.pid}", VRAMSCOPE_REMOTE="no-such-program")
    closed = f"{ssh['VRAMSCOPE_SSH']} -p {free_port()}"
    assert "Connection refused" in error(f"node:{window_job.pid}", VRAMSCOPE_SSH=closed)
    assert not out.exists()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The client, and the environments for each of the two that vramscope can use."""
    port, folder = free_port(), tmp_path_factory.mktemp("s3")
    tools = Path(sys.executable).parent
    (folder / "aws").symlink_to(tools / "aws")
    (folder / "only").mkdir()
    (folder / "only/sh").symlink_to("/bin/sh")
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
        "TMPDIR": str(tmp_path_factory.mktemp("downloads")),
    }
    server = [tools / "moto_server", "-H", "127.0.0.1", "-p", str(port)]
    with Child(server, settings, stderr=subprocess.DEVNULL), pytest.MonkeyPatch.context() as patch:
        wait_until(lambda: is_listening(port))
        for name, value in settings.items():
            patch.setenv(name, value)
        client = boto3.client("s3")
        client.create_bucket(Bucket="runs")
        patch.undo()
        yield (
            client,
            {
                "aws": settings | {"PATH": f"{folder}:{folder}/only", "VRAMSCOPE_PYTHON": "none"},
                "boto3": settings | {"PATH": f"{folder}/only", "VRAMSCOPE_PYTHON": sys.executable},
                "none": settings | {"PATH": f"{folder}/only", "VRAMSCOPE_PYTHON": "none"},
            },
        )


@pytest.mark.parametrize("tool", ["aws", "boto3"])
def test_windows_go_to_s3_and_open_from_it(window_job, s3, tmp_path, monkeypatch, tool):
    client, env = s3[0], s3[1][tool]
    monkeypatch.chdir(tmp_path)
    url = f"s3://runs/{tool} run"
    with Recorder(window_job, url, "--every", 2, "--also", "trace", env=env) as recorder:
        window_job.call("train", 4)
        recorder.stop()
    keys = [entry["Key"] for entry in client.list_objects_v2(Bucket="runs", Prefix=tool)["Contents"]]
    assert keys == [
        f"{tool} run/iteration_{done}/rank0{end}" for done in (2, 4) for end in (".vrs", "_trace.json.gz")
    ]
    assert summary_of(f"{url}/iteration_4/rank0.vrs", env)["steps"] == 1
    assert [iteration["iteration"] for iteration in summary_of(url, env)["iterations"]] == [2, 4]
    assert "neither an object nor a folder" in vramscope("summary", f"{url}/x.vrs", status=1, env=env).stderr
    assert list(tmp_path.iterdir()) == list(Path(env["TMPDIR"]).iterdir()) == []


def test_zstd_and_archives_open_from_s3(s3):
    client, env = s3[0], s3[1]["boto3"]
    trace = (ROOT / "tests/fuzz/seeds/json/trace.json").read_bytes()
    names, archive = ["rank0.json.zst", "rank1.json.zst"], io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name in names:
            client.put_object(Bucket="runs", Key=f"packed/{name}", Body=zstandard.compress(trace))
            file.writestr(name, zstandard.compress(trace))
    client.put_object(Bucket="runs", Key="all.zip", Body=archive.getvalue())
    for url in ("s3://runs/packed", "s3://runs/all.zip"):
        assert [Path(run["path"]).name for run in summary_of(url, env)["runs"]] == names


def test_a_failed_upload_keeps_the_file_and_the_job(s3, tmp_path):
    env = s3[1]["boto3"] | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    command = job_command("window_job.py", "train_and_end", 3, '"well"')
    done = vramscope("record", "-o", "s3://runs/lost.vrs", "--", *command, env=env, cwd=tmp_path)
    [name] = names_in(tmp_path)
    assert "Cannot upload to s3://runs/lost.vrs" in done.stderr
    assert f"kept at {tmp_path / name}" in done.stderr
    assert summary_of(tmp_path / name)["steps"] == 3
    vramscope("convert", tmp_path / name, "-o", "s3://runs/late.vrs", env=s3[1]["boto3"], cwd=tmp_path)
    assert s3[0].head_object(Bucket="runs", Key="late.vrs")["ContentLength"] > 1000


def test_a_python_that_is_too_old_for_s3_is_refused_at_the_start(s3, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 6, 15)")
    env = s3[1]["boto3"] | {"PYTHONPATH": str(tmp_path)}
    done = vramscope("record", "-o", "s3://runs/x", "--", "sh", "-c", "echo started", status=1, env=env)
    assert f"needs Python 3.9 or later for boto3, and {sys.executable} is 3.6." in done.stderr
    assert done.stdout == ""


def test_without_a_client_s3_is_refused_at_the_start(s3):
    done = vramscope(
        "record", "-o", "s3://runs/x", "--", "sh", "-c", "echo started", status=1, env=s3[1]["none"]
    )
    assert ("S3 needs a client" in done.stderr, done.stdout) == (True, "")
