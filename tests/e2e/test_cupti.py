"""What the real CUPTI does and the stand-in copies, with the real torch.profiler as its other client."""

import collections
import struct
import time

import pytest
from harness import (
    Job,
    Recorder,
    Recording,
    capture,
    job_command,
    standin_environments,
    vramscope,
    wait_until,
)

MIB = 1 << 20
GAP = "Kernels are missing from when the job started torch.profiler"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Its tests run in order, since torch.profiler changes CUPTI for good."""
    folder = tmp_path_factory.mktemp("standin")
    job_env, viewer_env = standin_environments(folder / "state")
    with Job(job_command("cuda_job.py"), {**job_env, "VRAMSCOPE_KEEP_CUPTI": str(folder)}) as job:
        job.env, job.folder = viewer_env, folder
        yield job
        assert job.finish() == 0


def kernels_of(recording):
    """How often each operator launched each kernel."""
    return collections.Counter(
        (*recording.operators_around(row)[:1], row["name"]) for row in recording.gpu if row["grid"][0]
    )


@pytest.fixture(scope="module")
def one_step(job):
    return kernels_of(capture(job, job.folder / "step.vrs", "train", 1, env=job.env)[0])


def test_cupti_takes_no_device_memory_from_a_full_job(standin, out):
    job_env, viewer_env = standin()
    with Job(job_command("cuda_job.py"), job_env) as job:
        job.call("fill_device", 12 * MIB)
        before = job.call("free_bytes")
        recording, _ = capture(job, out, "train", 1, env=viewer_env)
        assert job.call("free_bytes") == before < 16 * MIB
    assert recording.gpu
    assert not recording.warns("no times")


def test_raw_buffers_are_kept_on_request(job, one_step):
    data = (job.folder / f"cupti-{job.pid}.bin").read_bytes()
    while data:
        (size,) = struct.unpack_from("Q", data)
        assert 0 < size <= len(data) - 8
        data = data[8 + size :]
    assert len((job.folder / f"cupti-{job.pid}.names").read_text().splitlines()) == len(
        {key[-1] for key in one_step}
    )


def test_work_without_times_is_counted_and_no_idle_time_is_made_of_it(job, one_step, out):
    job.call("ask_standin", "leave_untimed", 3)
    recording, _ = capture(job, out, "train", 1, env=job.env)
    job.call("ask_standin", "leave_untimed", 0)
    assert recording.warns("CUPTI gave no times for 3 of the kernels")
    assert kernels_of(recording).total() == one_step.total() - 3
    assert "Time was not examined. CUPTI gave no times" in " ".join(vramscope("diagnose", out).stdout.split())


def test_a_window_waits_for_a_buffer_that_cupti_withholds(job, one_step, tmp_path):
    with Recorder(job, tmp_path, "--every", 2, "--active", 1, env=job.env) as recorder:
        job.call("train", 1)
        job.call("train", 1)
        job.call("train", 1)
        job.call("train_behind_a_slow_kernel", 1500)
        wait_until((tmp_path / "iteration_4/rank0.vrs").exists)
        recorder.stop()
    usual, held = (Recording(tmp_path / f"iteration_{done}/rank0.vrs") for done in (2, 4))
    assert kernels_of(usual) == one_step
    [(operator, _)] = kernels_of(held) - one_step
    assert operator == "aten::neg_"
    assert kernels_of(held).total() == one_step.total() + 1


def test_cupti_is_shut_down_on_request_outside_any_graph_capture(job, one_step, out):
    assert (
        "--finalize-cupti" in vramscope("attach", job.pid, "-o", out, "--duration", 0.1, env=job.env).stderr
    )
    done = vramscope("attach", job.pid, "-o", out, "--duration", 0.1, "--finalize-cupti", env=job.env)
    job.call("launch_known_work")  # The stand-in aborts the job if it is done at a wrong moment.
    is_refused = "before CUDA 12.6" in done.stderr
    assert job.call("ask_standin", "finalizations") == (0 if is_refused else 1)
    assert kernels_of(capture(job, out, "train", 1, env=job.env)[0]) == one_step


def test_a_short_capture_has_a_sample_of_nvml_and_looks_the_device_up_once(job, out):
    def lookups():
        return struct.unpack_from("q", (job.folder / "state").read_bytes(), 32)[0]

    vramscope("attach", job.pid, "-o", out, "--duration", 0.001, env=job.env)
    assert Recording(out).summary["memory"]["cuda:0"]["outside_torch"] == 100 * MIB
    before = lookups()
    vramscope("attach", job.pid, "-o", out, "--duration", 0.7, env=job.env)
    assert lookups() - before == 2  # One for each device.


def test_nvml_without_memory_figures_says_so(job, out):
    env = {**job.env, "STANDIN_UNIFIED_MEMORY": "1"}
    assert (
        "NVML gives no memory figures"
        in vramscope("attach", job.pid, "-o", out, "--duration", 0.01, env=env).stderr
    )
    assert "NVML gives no memory figures" in vramscope("doctor", env=env).stdout


def test_a_profiler_that_starts_keeps_its_kernels_and_ours_come_back(job, one_step, out):
    with Recorder(job, out, env=job.env) as recorder:
        job.call("train", 1)
        job.call("start_profiler")
        job.call("train", 2)
        assert job.call("stop_profiler") == 2 * one_step.total()
        time.sleep(2)
        job.call("train", 1)
        recording = recorder.detach()
    assert recording.warns(GAP)
    assert recording.summary["steps"] == 4
    assert kernels_of(recording) == one_step + one_step
    assert "Time was not examined" in vramscope("diagnose", out).stdout
    assert "Idle" not in vramscope("summary", out).stdout


def test_a_running_profiler_keeps_its_kernels(job, one_step, out):
    job.call("start_profiler")
    job.call("train", 1)
    time.sleep(1.2)
    recording, _ = capture(job, out, "train", 2, env=job.env)
    job.call("train", 1)
    assert job.call("stop_profiler") == 4 * one_step.total()
    assert recording.warns(GAP)
    assert (recording.gpu, recording.summary["steps"]) == ([], 2)


def test_after_a_profiler_kernels_have_their_operators_and_true_durations(job, one_step, out, tmp_path):
    """Kineto leaves its clock behind, which counts TSC ticks. Older ones also keep the only subscription."""
    time.sleep(1.2)
    recording, _ = capture(job, out, "train", 1, env=job.env)
    assert kernels_of(recording) == one_step
    assert not recording.warns("Kernels are missing")
    assert all(abs(row["end"] - row["start"] - 20_000) < 100 for row in recording.gpu)
    assert all(-100_000 < row["start"] - row["launched"] < 1_000_000_000 for row in recording.gpu)
    with Recorder(job, tmp_path / "windows", "--every", 2, "--active", 1, env=job.env) as recorder:
        job.call("train", 3)
        recorder.stop()
    assert kernels_of(Recording(tmp_path / "windows/iteration_2/rank0.vrs")) == one_step
