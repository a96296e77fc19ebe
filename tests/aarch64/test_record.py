"""`record` of the tarball and the wheel, with real PyTorch. It needs no ptrace, so qemu-user will do."""

import os
import subprocess
import sys
from collections import Counter

import pytest
from harness import BUILD, QUICK_START, Job, Recording, job_command

PACKAGES = BUILD / "packages"


def unpacked_tarball(folder):
    [tarball] = PACKAGES.glob("vramscope-*-linux-aarch64.tar.gz")
    subprocess.run(["tar", "-xf", tarball, "-C", folder, "--strip-components=1"], check=True)


def installed_wheel(folder):
    [wheel] = PACKAGES.glob("vramscope-*-py3-none-manylinux_2_28_aarch64.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", wheel], check=True)


@pytest.fixture(scope="module")
def undisturbed():
    """The losses of three steps, and what PyTorch's own profiler says of the next three."""
    assert os.uname().machine == "aarch64"
    with Job(job_command("cpu_job.py"), {"PYTHONPATH": str(QUICK_START)}) as twin:
        return twin.call("train", 3), twin.call("profiled_training", 3)


@pytest.mark.parametrize("install", [unpacked_tarball, installed_wheel])
def test_a_launched_job_is_recorded(install, undisturbed, tmp_path):
    expected_losses, profile = undisturbed
    install(tmp_path)
    out = tmp_path / "out.vrs"
    record = [tmp_path / "bin/vramscope", "record", "-o", out, "--level", "full", "--"]
    with Job([*record, *job_command("cpu_job.py")], {"PYTHONPATH": str(QUICK_START)}) as job:
        losses = job.call("train", 3)
        job.call("train", 3)
        frames = job.call("hold", 777_001)
        assert job.finish() == 0
    recording = Recording(out)
    print(*recording.summary["warnings"], sep="\n")
    assert losses == expected_losses
    assert len(recording.named("Optimizer.step#AdamW.step")) == 8  # The job starts with two of its own.
    start, end = (row["end"] for row in recording.named("Optimizer.zero_grad#AdamW.zero_grad")[4::3])
    operators = [
        row["name"]
        for row in recording.slices
        if row["kind"] in ("operator", "node") and start < row["start"] < end
    ]
    assert Counter(operators) == profile["operators"]
    changes = [event for event in recording.events("cpu", "alloc", "free") if start < event["time"] < end]
    assert [event["size"] * (1 if event["action"] == "alloc" else -1) for event in changes] == profile[
        "bytes"
    ]
    [held] = [event for event in recording.events("cpu", "alloc") if event["size"] == 777_001]
    assert recording.stack(held) == frames
    # Their names need process_vm_readv, which qemu-user lacks. test_operators.py has them under qemu-system.
    assert "Linear" in [row["class"] for row in recording.summary["modules"]]
    assert recording.summary["dropped_events"] == 0
