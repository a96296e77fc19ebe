"""The command line: its results, exit statuses and errors."""

import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    JOB_PYTHON,
    ROOT,
    VRAMSCOPE,
    Child,
    Job,
    Recorder,
    Recording,
    job_command,
    read_line,
    summary_of,
    vramscope,
)

FIXTURE = ROOT / "tests/fixtures/v1.0.vrs"


def is_part_of(old, new):
    """Later releases may add keys, but not change what was there."""
    if isinstance(old, dict):
        return all(key in new and is_part_of(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


@pytest.mark.parametrize("path", sorted(FIXTURE.parent.glob("*.vrs")), ids=lambda path: path.name)
def test_every_released_format_opens_with_the_same_numbers(path):
    assert is_part_of(json.loads(path.with_suffix(".json").read_text()), summary_of(path))


def test_record_exits_with_the_jobs_status(out):
    done = vramscope(
        "record", "-o", out, "--", *job_command("cpu_job.py", 3, 42), status=42, env={"RANK": "5"}
    )
    summary = summary_of(out)
    assert (summary["format"], summary["steps"], summary["rank"]) == ("vramscope", 3, 5)
    assert not any("estimate" in warning for warning in summary["warnings"])
    assert done.stdout == ""


def test_record_skips_a_launcher_that_only_imports_torch(out):
    launcher = "import subprocess, sys, torch; subprocess.run(sys.argv[1:])"
    vramscope(
        "record", "-o", out, "--steps", 2, "--", JOB_PYTHON, "-c", launcher, *job_command("cpu_job.py", 6, 0)
    )
    assert Recording(out).summary["steps"] == 2


def test_record_is_not_led_astray_by_a_helper_process(out):
    script = "import subprocess, sys, torch; subprocess.run([sys.executable, '-c', 'import torch']); "
    vramscope("record", "-o", out, "--", JOB_PYTHON, "-c", script + "torch.nn.ReLU()(torch.ones(3))")
    assert summary_of(out)["steps"] == 1


def test_record_at_memory_level_keeps_a_whole_step(out):
    vramscope("record", "-o", out, "--level", "memory", "--steps", 1, "--", *job_command("cpu_job.py", 3, 0))
    allocations = len(Recording(out).events("cpu", "alloc"))
    vramscope("record", "-o", out, "--steps", 2, "--", *job_command("cpu_job.py", 3, 0))
    recording = Recording(out)
    assert allocations == sum(
        event["time"] > recording.steps[1][0] for event in recording.events("cpu", "alloc")
    )


def test_record_of_something_else_says_so_and_keeps_the_old_file(out):
    out.write_text("old")
    done = vramscope("record", "-o", out, "--", "sh", "-c", "echo hello; exit 3", status=3)
    assert (done.stdout, out.read_text()) == ("hello\n", "old")
    assert "never loaded PyTorch" in done.stderr
    assert (
        "Cannot start no-such-program"
        in vramscope("record", "-o", out, "--", "no-such-program", status=1).stderr
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_record_passes_signals_on_to_the_job(out, number):
    with Job([VRAMSCOPE, "record", "-o", out, "--", *job_command("cpu_job.py")]) as recorder:
        recorder.process.send_signal(number)
        assert recorder.process.wait(60) == 128 + number
    assert summary_of(out)["steps"] == 2


def test_summary_as_text_and_for_a_folder(tmp_path):
    text = vramscope("summary", FIXTURE, "--top", 3).stdout
    assert "Operator (top 3 of" in text
    assert "Kernel (top 3 of" in text
    assert "cuda:0" in text

    (tmp_path / "a").mkdir()
    shutil.copy(FIXTURE, tmp_path / "a/rank0.vrs")
    (tmp_path / "broken.vrs").write_bytes(b"")
    done = vramscope("summary", tmp_path, "--json", status=1)
    assert json.loads(done.stdout)["runs"] == [{"path": str(tmp_path / "a/rank0.vrs"), **summary_of(FIXTURE)}]
    assert "broken.vrs is empty" in done.stderr


def test_a_damaged_file_opens_up_to_the_damage(out):
    data = bytearray(FIXTURE.read_bytes())
    data[-200] ^= 0xFF
    out.write_bytes(data)
    assert "is damaged at byte" in vramscope("summary", out).stderr
    assert summary_of(out)["operator_calls"] > 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["attach"],
        ["attach", "x"],
        ["attach", 1, "--steps", 2],
        ["record", "-o", "x"],
        ["report", FIXTURE, "-o", "x.pdf"],
        ["sumary"],
        ["--nonsense"],
    ],
    ids=str,
)
def test_wrong_usage_exits_with_2(arguments):
    assert vramscope(*arguments, status=2).stderr


def test_processes_that_cannot_be_attached(out):
    with Child(["sleep", "60"]) as sleeper:
        assert "not a Python or CUDA process" in vramscope("attach", sleeper.pid, "-o", out, status=1).stderr
    assert "no such process" in vramscope("attach", sleeper.pid, "-o", out, status=1).stderr
    assert "no such process" in vramscope("doctor", sleeper.pid, status=1).stderr
    assert not out.exists()


def test_an_unwritable_path_fails_before_the_job_is_touched(tmp_path):
    with Job([sys.executable, "-c", "print({}, flush=True); input()"]) as job:
        done = vramscope("attach", job.pid, "-o", tmp_path / "missing/out.vrs", status=1)
        assert "Create its folder" in done.stderr
        assert "vramscope-agent" not in Path(f"/proc/{job.pid}/maps").read_text()


def test_a_second_viewer_is_turned_away(cpu_job, out, tmp_path):
    with Recorder(cpu_job, out) as first:
        assert (
            "another vramscope"
            in vramscope("attach", cpu_job.pid, "-o", tmp_path / "second.vrs", status=1).stderr
        )
        cpu_job.call("train", 2)
        assert first.detach().summary["steps"] == 2


def test_a_recording_that_fills_its_disk_is_saved_whole_once_there_is_room(cpu_job, tmp_path):
    cpu_job.send("train_for", 2)
    with Recorder(cpu_job, tmp_path / "out.vrs", env={"TMPDIR": str(tmp_path)}) as recorder:
        soft, hard = resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
        assert "Free some space" in read_line(recorder.process.stderr)
        cpu_job.answer()
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (soft, hard))
        recording = recorder.detach()
    assert recording.summary["steps"] > 10
    assert not recording.warns("unfinished")


def test_doctor_describes_the_machine_and_a_job(cpu_job):
    assert str(cpu_job.pid) in vramscope("doctor").stdout
    version = subprocess.check_output([JOB_PYTHON, "-c", "import torch; print(torch.__version__)"], text=True)
    lines = [line.split(None, 2) for line in vramscope("doctor", cpu_job.pid).stdout.splitlines()]
    findings = {subject: (verdict, text) for verdict, subject, text in lines}
    assert findings["Python"][0] == "ok"
    assert findings["PyTorch"][1].startswith(version.strip())


def test_the_window_needs_a_display_and_says_what_to_do_without():
    env = dict.fromkeys(["DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"], "")
    assert "vramscope attach PID -o" in vramscope(FIXTURE, status=1, env=env).stderr
