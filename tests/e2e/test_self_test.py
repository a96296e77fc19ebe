"""The agent turns off what it cannot vouch for, says so, and keeps the rest."""

import pytest
from harness import Job, capture, job_command


def trained_after(out, *change):
    with Job(job_command("impostor_job.py")) as job:
        job.call(*change)
        recording, _ = capture(job, out, "train", 3, options=["--level", "full"])
        assert job.finish() == 0
    assert recording.events("cpu", "alloc")
    return recording


def has_stacks(recording):
    return any(row["stack"] is not None for row in recording.slices)


@pytest.mark.parametrize(
    ("version", "words"),
    [
        ("3.19.0 (main)", "Python 3.19.0 is not supported"),
        ("3.14.0 free-threading build (main)", "free-threaded Python"),
        (None, "lays its frames out in an unknown way"),
    ],
)
def test_an_unknown_python_gives_no_stacks(out, version, words):
    recording = trained_after(out, "claim_python", version)
    assert recording.warns(words)
    assert not has_stacks(recording)
    assert recording.summary["steps"] == 3


def test_a_known_python_passes_under_another_frame_evaluator(out):
    assert has_stacks(trained_after(out, "keep_an_evaluator_installed"))


def test_weights_that_pytorch_did_not_allocate_are_named(out):
    assert trained_after(out, "borrow_weights", 7).warns("leave out 7 MiB of parameters")


def test_a_newer_pytorch_keeps_what_can_be_tested(out, standin):
    job_env, viewer_env = standin()
    with Job(job_command("impostor_job.py"), job_env) as job:
        if not job.call("claim_torch", 2, 99):
            pytest.skip("before 2.8, PyTorch has no function that gives its version")
        recording, peak = capture(job, out, "train", 3, "cuda", options=["--level", "full"], env=viewer_env)
    assert recording.warns("the job has PyTorch 2.99")
    assert recording.warns("No shapes")
    assert has_stacks(recording)
    memory = recording.summary["memory"]["cuda:0"]
    assert (memory["peak_allocated"], memory["peak_active"]) == (peak, None)


def test_another_major_version_of_pytorch_gives_only_memory(out):
    with Job(job_command("impostor_job.py")) as job:
        if not job.call("claim_torch", 3, 0):
            pytest.skip("before 2.8, PyTorch has no function that gives its version")
        recording, _ = capture(job, out, "train", 3)
    assert recording.warns("No operators or steps: this vramscope knows PyTorch 2.4")
    assert recording.events("cpu", "alloc")
    assert not recording.slices


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("PYTORCH_CUDA_ALLOC_CONF", "backend:cudaMallocAsync", "the cudaMallocAsync backend"),
        ("PYTORCH_NO_CUDA_MEMORY_CACHING", "1", "PYTORCH_NO_CUDA_MEMORY_CACHING"),
    ],
)
def test_another_cuda_allocator_gives_no_curve(out, standin, variable, value, words):
    job_env, viewer_env = standin()
    with Job(job_command("impostor_job.py"), {**job_env, variable: value}) as job:
        job.call("touch_gpu")
        recording, _ = capture(job, out, "train", 2, env=viewer_env)
        assert job.finish() == 0
    assert recording.warns(f"No CUDA memory: with {words}")
    assert list(recording.summary["memory"]) == ["cpu"]
    assert recording.summary["steps"] == 2
