import functools
import itertools
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, JOB_PYTHON, PATIENCE, Job, Recorder, job_command

CACHE = Path(os.environ.get("VRAMSCOPE_CACHE", Path.home() / ".cache/vramscope"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.vrs"


def shared_job(script):
    """Shared, since importing PyTorch is slow. Each test's attach after the first is thus a reattach."""
    with Job(job_command(script)) as job:
        yield job
        assert job.finish() == 0


@pytest.fixture(scope="module")
def cpu_job():
    yield from shared_job("cpu_job.py")


@pytest.fixture(scope="module")
def window_job():
    yield from shared_job("window_job.py")


@functools.cache
def torch_cuda_version():
    source = "import torch; print(torch.version.cuda)"
    return subprocess.check_output([JOB_PYTHON, "-c", source], text=True).strip().split(".")[0]


def standin_environments(state, version=None):
    """The environments of a job and of its viewer on the stand-in machine."""
    version = version or torch_cuda_version()
    folder = BUILD / f"lib/standin-{version}"
    if not folder.exists():
        pytest.skip(f"{folder.name} is not built: that needs NVIDIA's wheels and a CUDA build of PyTorch")
    cupti = CACHE / "nvidia/nvidia" / {12: "cuda_cupti", 13: "cu13"}[int(version)] / "lib"
    viewer = {"LD_LIBRARY_PATH": f"{folder}:{cupti}", "STANDIN_STATE": str(state)}
    # In place of PyTorch's own CUPTI goes the one whose headers the stand-in's records are built from.
    return {**viewer, "LD_PRELOAD": f"libcuda.so.1 libcupti.so.{version}"}, viewer


@pytest.fixture
def standin(tmp_path):
    return functools.partial(standin_environments, tmp_path / "standin-state")


class Files:
    """What jobs/file_job.py wrote."""

    def __init__(self, folder):
        self.folder = folder
        self.truth = json.loads((folder / "truth.json").read_text())

    def __truediv__(self, name):
        return self.folder / name


@pytest.fixture(scope="session")
def pytorch_files(tmp_path_factory):
    def write(*names, settings=""):
        """`settings` is for the CUDA allocator. With None the job has no GPU."""
        folder, env = tmp_path_factory.mktemp("files"), dict(os.environ)
        if settings is not None:
            env |= standin_environments(folder / "state")[0] | {"PYTORCH_CUDA_ALLOC_CONF": settings}
        subprocess.run(job_command("file_job.py", folder, *names), env=env, check=True, timeout=PATIENCE)
        return Files(folder)

    return write


@pytest.fixture(scope="session")
def cuda_files(pytorch_files):
    return pytorch_files("varied", "wrapped", "pooled", "training", "tracked", "unsplit")


@pytest.fixture(scope="session")
def cpu_files(pytorch_files):
    return pytorch_files("profiled", settings=None)


@pytest.fixture(scope="session")
def memory_job(tmp_path_factory):
    job_env, viewer_env = standin_environments(tmp_path_factory.mktemp("standin") / "state")
    with Job(job_command("memory_job.py"), job_env) as job:
        job.viewer_env = viewer_env
        yield job


@pytest.fixture
def planted(memory_job, tmp_path):
    """Runs a function of memory_job.py on an empty device. Gives the recording, snapshot and answer."""
    numbers = itertools.count()

    def run(*words, settings="", before=None):
        live = tmp_path / f"{next(numbers)}.vrs"
        memory_job.call("reset", settings)
        if before:
            memory_job.call(before)
        with Recorder(memory_job, live, env=memory_job.viewer_env) as recorder:
            answer = memory_job.call(*words)
            time.sleep(0.5)  # For the allocator's counters, and NVML.
            recorder.stop()
        memory_job.call("dump", str(live.with_suffix(".pickle")))
        return live, live.with_suffix(".pickle"), answer

    return run
