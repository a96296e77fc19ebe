"""The agent turns off what it cannot vouch for, says so, and keeps the rest."""

import subprocess

import pytest
from harness import JOB_PYTHON, Job, capture, job_command, vramscope


def job_output(source):
    return subprocess.check_output([JOB_PYTHON, "-c", source], text=True).strip()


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
        ("3.9.0 (main)", "Python 3.9.0 is not supported"),
        ("3.14.0 free-threading build (main)", "free-threaded Python"),
        (None, "lays its frames out in an unknown way"),
    ],
)
def test_an_unknown_python_gives_no_stacks(out, version, words):
    recording = trained_after(out, "claim_python", version)
    assert recording.warns(words)
    assert not has_stacks(recording)
    assert recording.summary["steps"] == 3


def test_a_newer_python_keeps_its_stacks_if_they_pass_their_test(out):
    recording = trained_after(out, "claim_python", "3.19.0 (main)")
    has_newest_layout = job_output("import sys; print(sys.version_info >= (3, 14))") == "True"
    assert has_stacks(recording) == has_newest_layout
    assert recording.warns("is newer than this vramscope" if has_newest_layout else "in an unknown way")


def test_a_known_python_passes_under_another_frame_evaluator(out):
    assert has_stacks(trained_after(out, "keep_an_evaluator_installed"))


def test_weights_that_pytorch_did_not_allocate_are_named(out):
    assert trained_after(out, "borrow_weights", 7).warns("leave out 7 MiB of parameters")


def test_a_newer_pytorch_keeps_what_can_be_tested(out, standin):
    job_env, viewer_env = standin()
    with Job(job_command("impostor_job.py"), job_env) as job:
        if not job.call("claim_torch", 2, 99):
            pytest.skip("before 2.8, PyTorch has no function that gives its version")
        job.call("touch_gpu")
        recording, peak = capture(job, out, "train", 3, "cuda", options=["--level", "full"], env=viewer_env)
    assert recording.warns("No data flow")
    [warning] = [
        each for each in recording.summary["warnings"] if not each.startswith(("CPU totals", "No data"))
    ]
    assert "autograd's graphs are not followed" in warning
    assert has_stacks(recording)
    assert ("aten::sum", "f32[4,64]") in {
        (row["name"], row["inputs"]) for row in recording.summary["operator_shapes"]
    }
    memory = recording.summary["memory"]["cuda:0"]
    assert (memory["peak_allocated"], memory["peak_active"]) == (peak, peak)
    assert recording.events("cuda:0", "existing_block")
    assert recording.events("cuda:0", "existing_segment")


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
        assert f"no CUDA memory, because with {words}" in " ".join(
            vramscope("doctor", job.pid).stdout.split()
        )
        assert job.finish() == 0
    assert recording.warns(f"No CUDA memory: with {words}")
    assert list(recording.summary["memory"]) == ["cpu"]
    assert recording.summary["steps"] == 2


def test_an_allocator_that_is_replaced_and_settings_that_change_are_noticed(out, standin):
    job_env, viewer_env = standin()
    with Job(job_command("impostor_job.py"), job_env) as job:
        recording, _ = capture(job, out, "replace_allocator", env=viewer_env)
    assert recording.warns("the job has replaced PyTorch's allocator")

    source = "import torch; torch.ones(1, device='cuda')\n"
    source += "torch.cuda.memory._set_allocator_settings('max_split_size_mb:64')"
    command = [
        "sh",
        "-c",
        'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"',
        job_env["LD_PRELOAD"],
        JOB_PYTHON,
        "-c",
        source,
    ]
    vramscope("record", "-o", out, "--", *command, env=viewer_env)
    assert "max_split_size_mb:64" in vramscope("summary", out, "--json").stdout


@pytest.mark.parametrize(
    ("name", "suffix", "device_type", "space"), [("ROCm", "hip", 1, "cuda:0"), ("XPU", "xpu", 12, "xpu:0")]
)
def test_a_build_for_other_gpus_gives_memory_through_the_same_reports(
    out, tmp_path, name, suffix, device_type, space
):
    """No such build can run here, so a library of that name makes the calls that its allocator makes."""
    source = """
        struct Device { signed char type, index; };
        void hook(void*, long, long, long, Device)
            asm("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
        extern "C" void report(long change, long allocated) {
            hook((void*)4096, change, allocated, 8192, {TYPE, 0});
        }""".replace("TYPE", str(device_type))
    library = tmp_path / f"libc10_{suffix}.so"
    subprocess.run(
        ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library], input=source, text=True, check=True
    )
    with Job(job_command("impostor_job.py")) as job:
        job.call("claim_other_gpu", str(library))
        assert "untried on hardware" in vramscope("doctor", job.pid).stdout
        recording, _ = capture(job, out, "report_other_gpus_memory")
    assert recording.warns(f"{name} memory is untried on hardware")
    assert [event["totals"][::2] for event in recording.events(space, "alloc", "free")] == [
        [1536, 8192],
        [1024, 8192],
    ]
