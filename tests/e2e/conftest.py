import functools
import itertools
import json
import os
import subprocess

import pytest
from harness import PATIENCE, QUICK_START, Job, Recording, job_command, plant, standin_environments

os.environ["PYTHONPATH"] = str(QUICK_START)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.vrs"


@pytest.fixture
def opened(tmp_path):
    def open_events(events, **keys):
        (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events, **keys}))
        return Recording(tmp_path / "trace.json")

    return open_events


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


@pytest.fixture(scope="session")
def owners_job():
    yield from shared_job("owners_job.py")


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
def newer_files(pytorch_files):
    """What only PyTorch 2.16 and later write."""
    return pytorch_files("zstd", "cuspy", settings=None)


@pytest.fixture(scope="session")
def memory_job(tmp_path_factory):
    job_env, viewer_env = standin_environments(tmp_path_factory.mktemp("standin") / "state")
    with Job(job_command("memory_job.py"), job_env) as job:
        job.env, job.viewer_env = job_env, viewer_env
        yield job


@pytest.fixture
def planted(memory_job, tmp_path):
    numbers = itertools.count()
    return lambda *words, **options: plant(memory_job, tmp_path / f"{next(numbers)}.vrs", *words, **options)
