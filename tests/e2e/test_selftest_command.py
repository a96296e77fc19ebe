"""`vramscope selftest` as a user runs it, and its comparisons on planted faults."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys

import pytest
from harness import JOB_PYTHON, PATIENCE, ROOT, VRAMSCOPE, Child, names_in, summary_of, vramscope, wait_until

sys.path.append(str(ROOT / "capture/selftest"))

from checks.clock import clock_differences
from checks.twin_comparison import GpuReference
from driver.experiments import Reference
from driver.trace import GpuWork, Section, Trace
from driver.verdict import Skipped

CPU_CHECKS = {
    *(
        "cpu-operators",
        "cpu-memory",
        "stacks",
        "cpu-owners",
        "threads",
        "cpu-second-attach",
        "cpu-windows",
        "cpu-record",
    ),
    *("slowdown", "exit"),
}


def selftest(*options, python=JOB_PYTHON, **others):
    return vramscope("selftest", "--python", python, *options, **others)


def passing_report(*options, env, cwd=None):
    command = [VRAMSCOPE, "selftest", "--python", JOB_PYTHON, "--json", *options]
    done = subprocess.run(command, env=os.environ | env, cwd=cwd, stdout=subprocess.PIPE, timeout=PATIENCE)
    report = json.loads(done.stdout)
    assert [check for check in report["checks"] if check["result"] == "failed"] == []
    assert done.returncode == 0
    return report


def messages(report, result):
    return {check["name"]: check["message"] for check in report["checks"] if check["result"] == result}


def processes_that_log_to(folder):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            found += [pid] * os.readlink(f"/proc/{pid}/fd/2").startswith(str(folder))
    return found


def test_without_a_gpu_the_cpu_checks_pass_and_the_rest_are_skipped(tmp_path):
    env = {"CUDA_VISIBLE_DEVICES": "", "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    report = passing_report(env=env, cwd=tmp_path)
    assert set(messages(report, "passed")) == CPU_CHECKS
    assert {"memory", "clock", "kernels", "cublas", "graphs", "windows"} < set(messages(report, "skipped"))
    assert all("GPU" in reason or "CUDA" in reason for reason in messages(report, "skipped").values())
    assert "under capture" in messages(report, "passed")["slowdown"]
    assert report["gpu"] is None
    assert report["versions"]["torch"].startswith("2.")
    assert not list(tmp_path.iterdir())
    assert not processes_that_log_to(tmp_path)


def test_on_the_stand_in_all_passes_that_it_can_run(standin, tmp_path):
    kept = tmp_path / "kept"
    report = passing_report("--keep", kept, env={**standin()[0], "A_SECRET": "swordfish"})
    assert set(messages(report, "skipped")) == {"cublas", "cudnn", "triton"}
    assert report["gpu"] == "Stand-in GPU"
    assert "x with --finalize-cupti" in messages(report, "passed")["slowdown"]

    assert json.loads((kept / "result.json").read_text()) == report
    assert json.loads((kept / "twin.json").read_text())["training"]["section"]["gpu_work"]
    first = summary_of(kept / "first-attach.vrs")
    assert first["kernel_calls"] > 0
    assert (kept / f"cupti-{first['pid']}.bin").stat().st_size > 0
    assert not [name for name in names_in(kept) if b"swordfish" in (kept / name).read_bytes()]


def test_a_wrong_clock_fails_and_the_other_checks_go_on(standin):
    env = {**standin()[0], "STANDIN_WRONG_CLOCK": "1"}
    lines = selftest("--only", "clock,exit", "--only", "memory", env=env, status=1).stdout.splitlines()
    assert [line.split()[:2] for line in lines[:3]] == [
        ["passed", "memory"],
        ["FAILED", "clock"],
        ["passed", "exit"],
    ]
    assert "timed" in lines[1]
    assert "Stand-in GPU" in lines[-2]
    assert lines[-1].startswith("2 passed, 1 failed and 0 skipped")


@pytest.mark.parametrize(
    ("python", "options", "status", "words"),
    [
        ("no-such-python", [], 1, "Cannot start no-such-python"),
        ("true", [], 1, "not a working Python"),
        (JOB_PYTHON, ["--only", "clok"], 2, "memory, clock, kernels"),
        (JOB_PYTHON, ["--keep", ROOT / "docs"], 1, "is not empty"),
        (JOB_PYTHON, ["--keep", ROOT / "README.md/kept"], 1, "Cannot use the folder"),
    ],
    ids=["no python", "not python", "no such check", "a used folder", "no folder"],
)
def test_what_cannot_work_is_refused(python, options, status, words):
    done = selftest(*options, python=python, status=status)
    assert words in done.stderr
    assert done.stdout == ""


def test_the_default_is_python3_on_the_path_and_it_needs_pytorch(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    done = vramscope("selftest", env={"PATH": str(tmp_path / "bin"), "PYTHONPATH": ""}, status=1)
    assert f"{tmp_path}/bin/python3 has no PyTorch" in done.stderr


def test_a_broken_pytorch_is_reported_as_plain_text(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('no \\x1b[2Jlibtorch')")
    done = selftest(env={"PYTHONPATH": str(tmp_path)}, status=1)
    assert "ImportError: no ?[2Jlibtorch" in done.stderr
    assert "\x1b" not in done.stderr


def test_when_it_is_ended_it_leaves_nothing_behind(tmp_path):
    (tmp_path / "torch.py").write_text("import time; time.sleep(600)")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = {"PYTHONPATH": str(tmp_path), "TMPDIR": str(scratch)}
    with Child([VRAMSCOPE, "selftest", "--python", JOB_PYTHON], env) as driver:
        wait_until(lambda: processes_that_log_to(scratch))
        driver.process.send_signal(signal.SIGTERM)
        assert driver.process.wait(PATIENCE) == 130
    assert not processes_that_log_to(scratch)
    assert not list(scratch.iterdir())


INTERRUPTED_START = """
import signal, subprocess, sys
from pathlib import Path
from driver.child import Child
start = subprocess.Popen
def start_and_interrupt(*arguments, **options):
    process = start(*arguments, **options)
    signal.raise_signal(signal.SIGINT)
    return process
subprocess.Popen = start_and_interrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    Child("a job", ["/bin/sleep", "20"], {}, Path(sys.argv[1]))
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_an_interruption_while_a_child_starts_leaves_no_child(tmp_path):
    command = [sys.executable, "-B", "-c", INTERRUPTED_START, tmp_path / "job.log"]
    assert subprocess.run(command, cwd=ROOT / "capture/selftest", check=False).returncode == 130
    assert not processes_that_log_to(tmp_path)


SINE = GpuWork(True, "void at::sine<std::array<char*, 2> >(int)", "grid 8x1x1", "aten::sin", 7, 0, 100)


def sines(count=2, **changes):
    return Section({}, [], [dataclasses.replace(SINE, **changes)] * count)


@pytest.mark.parametrize(
    ("recorded", "words"),
    [
        (sines(0), "nothing of work on the GPU"),
        (sines(1), "1 here, 2 in the twin"),
        (sines(3), "3 here, 2 in the twin"),
        (sines(name="void at::cosine<std::array<char*, 2> >(int)"), "0 here, 2 in the twin"),
        (sines(size="grid 9x1x1"), "0 here, 2 in the twin"),
        (sines(operator="aten::cos"), "under aten::cos: 2 here"),
        (sines(operator=None), "under no operator: 2 here"),
        (sines(duration=200), "200.0 µs here, 100.0 to 110.0 in the twin"),
        (sines(duration=50), "50.0 µs here"),
    ],
)
def test_each_way_to_differ_from_the_twin_is_found(recorded, words):
    reference = GpuReference(Reference("work", sines(), sines(duration=110)))
    assert words in "\n".join(reference.differences(recorded))


@pytest.mark.parametrize(
    ("twin", "recorded"),
    [
        (sines(), sines(duration=125, stream=13)),
        (sines(), sines(name="void at::sine<std::array<char*, 2>>(int)")),
        (sines(name="_ZN2at4sineISt5arrayIPcLi2EEEEvi"), sines()),
        (sines(operator=None), sines()),
    ],
    ids=["noise", "another demangler", "left mangled", "the twin has no operator"],
)
def test_what_differs_between_two_right_profiles_is_no_fault(twin, recorded):
    assert GpuReference(Reference("work", twin, twin)).differences(recorded) == []


@pytest.mark.parametrize(("first", "repeat"), [(0, 0), (2, 3)], ids=["blind", "unsteady"])
def test_a_twin_that_cannot_be_trusted_gives_no_verdict(first, repeat):
    with pytest.raises(Skipped):
        GpuReference(Reference("work", sines(first), sines(repeat)))


@pytest.mark.parametrize(
    ("delay", "duration", "words"),
    [
        (20, 9_900, None),
        (-3_000, 9_900, "from -2995 to"),
        (20, 25_000, "to 25025 µs"),
        (20, 4_000, "last 4000 µs at most"),
    ],
    ids=["right", "early", "too long", "too short"],
)
def test_a_kernel_must_fill_the_jobs_wait_for_it(tmp_path, delay, duration, words):
    """The stand-in's kernels are too short for these."""
    spans = [("user_annotation", "clock", 0, 99_000), ("user_annotation", "timed", 5_000, 10_000)]
    spans.append(("kernel", "spin", 5_010 + delay, duration))
    keys = ("cat", "name", "ts", "dur")
    events = [dict(zip(keys, span, strict=True), args={"stream": 7}) for span in spans]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    timing = {"before": 7_000_000_000, "launched": 7_000_010_000, "synchronized": 7_010_010_000}
    differences = clock_differences(Trace(tmp_path / "trace.json"), [timing])
    assert [words in difference for difference in differences] == ([True] if words else [])
