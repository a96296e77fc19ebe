"""Jobs that exit, fork, hold PyTorch's locks or have huge heaps."""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    ORDINARY_START,
    PATIENCE,
    VRAMSCOPE,
    Child,
    Job,
    Recorder,
    Recording,
    capture,
    job_command,
    wait_until,
)

LONGEST_STALL = 0.05


@pytest.fixture(scope="module")
def job():
    with Job(job_command("fragile_job.py"), ORDINARY_START) as job:
        yield job


def python_threads_of_agent(pid):
    return [
        path.parent
        for path in Path(f"/proc/{pid}/task").glob("*/comm")
        if path.read_text() == "vramscope-py\n"
    ]


def agents_cpu_time(pid):
    return (
        sum(int((task / "schedstat").read_text().split()[0]) for task in python_threads_of_agent(pid)) / 1e9
    )


@pytest.mark.parametrize(
    "pause", ["pause_in_exit_handler", "pause_while_modules_are_freed", "pause_in_the_c_librarys_exit"]
)
def test_an_exiting_job_keeps_its_status(job, out, pause):
    child = job.call("in_child", pause)
    job.answer()
    with Child([VRAMSCOPE, "attach", str(child), "-o", out], stderr=subprocess.PIPE) as recorder:
        # The job goes on as soon as the agent's Python thread exists, and so while that reads the heap.
        wait_until(lambda: recorder.process.poll() is not None or python_threads_of_agent(child))
        job.process.stdin.write(b"\n")
        assert job.answer() == 7
        recorder.process.wait(PATIENCE)
        if pause != "pause_in_exit_handler":
            assert b"it is exiting" in recorder.process.stderr.read()


def test_a_child_inherits_no_lock_from_a_capture(job, out):
    assert capture(job, out, "fork_beside_new_threads", 120)[1] == 0


def test_a_flight_recorder_does_not_grow_with_dead_threads(job, tmp_path):
    def resident_after(threads):
        job.call("use_threads", threads)
        time.sleep(0.3)
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{recorder.pid}/status").read_text())[1]) << 10

    with Recorder(job, tmp_path, "--keep-events", 1000) as recorder:
        before = resident_after(1000)
        assert resident_after(6000) - before < 6000 * 150


def test_an_allocator_that_takes_the_gil_under_its_mutex(standin, out):
    job_env, viewer_env = standin()
    with Job(job_command("fragile_job.py"), job_env) as job:
        if not job.call("start_cuda"):
            pytest.skip("this PyTorch has no MemPool")
        recording, allocated = capture(job, out, "allocate_through_python", 40, env=viewer_env)
    assert recording.summary["memory"]["cuda:0"]["peak_allocated"] == allocated == 400 << 20


def test_a_huge_heap_causes_no_stall_and_short_lived_modules_no_new_walk(job, out, tmp_path):
    def work_of_agent_in(seconds):
        before = agents_cpu_time(job.pid)
        time.sleep(seconds)
        return agents_cpu_time(job.pid) - before

    job.call("fill_heap", 1_001_000, 7_000_000)
    job.send("longest_stall")
    start = agents_cpu_time(job.pid)
    with Recorder(job, out, "--no-census") as recorder:
        wait_until(lambda: work_of_agent_in(0.5) < 0.01)
        walk = agents_cpu_time(job.pid) - start
        assert work_of_agent_in(2) < walk / 10
        job.process.send_signal(signal.SIGUSR1)  # The detach then cuts short a walk for its name.
        recorder.stop()
    window = tmp_path / "windows/iteration_300/rank0.vrs"
    with Recorder(job, tmp_path / "windows", "--every", 100, "--active", 2) as recorder:
        wait_until(window.exists)
        recorder.stop()
    assert job.call() < LONGEST_STALL
    for recording in (Recording(out), Recording(window)):
        assert recording.warns("because counting them all would stall the job")
        assert {row["module"] for row in recording.named("aten::linear")} == {"0"}
