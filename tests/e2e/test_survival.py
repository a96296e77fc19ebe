"""Whatever happens to the viewer or the job, the losses stay the same to the bit."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    PATIENCE,
    VRAMSCOPE,
    Child,
    Job,
    Recorder,
    attach_once_free,
    capture,
    job_command,
    summary_of,
    vramscope,
    wait_for_summary,
)

CYCLES = int(os.environ.get("VRAMSCOPE_ATTACH_CYCLES", "60"))


@contextlib.contextmanager
def training(env=None):
    with Job(job_command("survivor_job.py"), env) as job:
        job.call("begin")
        yield job
        assert job.call("has_same_losses_undisturbed") == [True] * 3
        assert job.finish() == 0


def kill_a_viewer_after(seconds, job, out):
    """With its whole group, as a terminal that closes or a scheduler would."""
    command = [VRAMSCOPE, "attach", str(job.pid), "-o", out]
    with Child(command, start_new_session=True, stderr=subprocess.DEVNULL) as viewer:
        time.sleep(seconds)
        os.killpg(viewer.pid, signal.SIGKILL)


def test_attaching_and_killing_the_viewer_at_random_moments(out):
    chance = random.Random(1)
    with training() as job:
        for _ in range(CYCLES):
            time.sleep(chance.uniform(0, 0.02))
            level = chance.choice(["memory", "operators", "full"])
            vramscope(
                "attach", job.pid, "-o", out, "--level", level, "--duration", chance.uniform(0.001, 0.05)
            )
        for _ in range(CYCLES // 3):
            kill_a_viewer_after(chance.uniform(0, 0.25), job, out)
        attach_once_free(job, out, 0.5)
    assert summary_of(out)["operator_calls"] > 0


def test_killing_the_viewer_in_the_middle_of_injection(out):
    for tenths in range(0, 150, 3):
        with Job(job_command("survivor_job.py")) as job:
            job.send("churn", 100_000)
            kill_a_viewer_after(tenths / 10_000, job, out)
            assert job.answer() > 0
            assert job.call("churn", 10) > 0
            assert job.finish() == 0


def test_every_tensor_is_found_in_a_heap_that_changes_meanwhile(out):
    with Job(job_command("survivor_job.py")) as job:
        job.call("scatter", 1000)
        for _ in range(CYCLES // 6):
            out.unlink(missing_ok=True)
            with Recorder(job, out) as recorder:
                wait_for_summary(out, lambda summary: "cpu" in summary["memory"])
                recorder.stop()
            assert summary_of(out)["memory"]["cpu"]["peak_allocated"] // 10_000 == 100


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_a_job_with_another_malloc(out, library):
    with training({"LD_PRELOAD": library}) as job:
        if library not in Path(f"/proc/{job.pid}/maps").read_text():
            pytest.skip(f"{library} is not installed; packaging/setup.sh --tests installs it")
        job.send("churn", 2_000_000)
        vramscope("attach", job.pid, "-o", out, "--duration", 0.5)
        job.answer()
    assert summary_of(out)["memory"]["cpu"]["peak_allocated"] > 0


def test_a_job_that_imports_pytorch_later_is_suspended_and_then_execs(out, tmp_path):
    with Job(job_command("survivor_job.py")) as job:
        with Recorder(job, out) as recorder:
            job.call("begin")
            job.process.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            job.process.send_signal(signal.SIGCONT)
            time.sleep(0.5)
            assert job.call("has_same_losses_undisturbed") == [True] * 3
            job.call("start_again")
            assert recorder.process.wait(PATIENCE) == 0
        summary = summary_of(out)
        assert summary["steps"] > 0
        assert not any("estimate" in warning or "unfinished" in warning for warning in summary["warnings"])
        assert capture(job, tmp_path / "again.vrs", "churn", 10)[1] > 0
        assert job.finish() == 0


def test_detaching_from_a_suspended_job(out):
    with training() as job:
        with Recorder(job, out) as recorder:
            time.sleep(0.3)
            job.process.send_signal(signal.SIGSTOP)
            recorder.stop()
        job.process.send_signal(signal.SIGCONT)
        attach_once_free(job, out, 0.3)
    assert summary_of(out)["operator_calls"] > 0
