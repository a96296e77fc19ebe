import functools
import os
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, JOB_PYTHON, Job, job_command

CACHE = Path(os.environ.get("VRAMSCOPE_CACHE", Path.home() / ".cache/vramscope"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.vrs"


@pytest.fixture(scope="module")
def cpu_job():
    """Shared, since importing PyTorch is slow. Each test's attach after the first is thus a reattach."""
    with Job(job_command("cpu_job.py")) as job:
        yield job
        assert job.finish() == 0


@functools.cache
def torch_cuda_version():
    source = "import torch; print(torch.version.cuda)"
    return subprocess.check_output([JOB_PYTHON, "-c", source], text=True).strip().split(".")[0]


@pytest.fixture
def standin(tmp_path):
    """Returns the environments of a job and of its viewer on the stand-in machine."""

    def environments(version=None):
        version = version or torch_cuda_version()
        folder = BUILD / f"lib/standin-{version}"
        if not folder.exists():
            pytest.skip(f"{folder.name} is not built: that needs NVIDIA's wheels and a CUDA build of PyTorch")
        cupti = CACHE / "nvidia/nvidia" / {12: "cuda_cupti", 13: "cu13"}[int(version)] / "lib"
        viewer = {"LD_LIBRARY_PATH": f"{folder}:{cupti}", "STANDIN_STATE": str(tmp_path / "standin-state")}
        # In place of PyTorch's own CUPTI goes the one whose headers the stand-in's records are built from.
        return {**viewer, "LD_PRELOAD": f"libcuda.so.1 libcupti.so.{version}"}, viewer

    return environments
