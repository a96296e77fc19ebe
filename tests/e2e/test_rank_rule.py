"""The program and the Python package each work out a rank from the environment, and must agree."""

import json
import subprocess
import sys

import pytest
from harness import BUILD, Child, read_line, vramscope

JOB = "from vramscope._ranks import rank_and_world_size as f; print(f()[0], flush=True); input()"
# An empty variable counts as unset, so that those of a scheduler which runs this test do no harm.
UNSET = dict.fromkeys(
    [
        "RANK",
        "WORLD_SIZE",
        "LOCAL_RANK",
        "NODE_RANK",
        "GROUP_RANK",
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "PMI_RANK",
        "PMI_SIZE",
        "SLURM_PROCID",
        "SLURM_NTASKS",
    ],
    "",
)


def ranks_with(variables):
    """The rank as the program sees it, and as the package does."""
    env = UNSET | dict(each.split("=") for each in variables.split()) | {"PYTHONPATH": str(BUILD / "python")}
    with Child([sys.executable, "-B", "-c", JOB], env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        of_package = int(read_line(job.process.stdout))
        listed = map(json.loads, vramscope("processes").stdout.splitlines())
        return next(process["rank"] for process in listed if process["pid"] == job.pid), of_package


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ("RANK=3 WORLD_SIZE=4 LOCAL_RANK=1", 3),
        ("RANK=3 WORLD_SIZE=4 SLURM_PROCID=1 SLURM_NTASKS=2", 3),
        ("RANK=2", 2),
        ("RANK=none SLURM_PROCID=2 SLURM_NTASKS=4", 2),
        ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMI_RANK=2 SLURM_PROCID=1", 5),
        ("PMI_RANK=2 PMI_SIZE=4 SLURM_PROCID=1", 2),
        ("SLURM_PROCID=5 SLURM_NTASKS=8 LOCAL_RANK=1 WORLD_SIZE=8", 5),
        ("SLURM_PROCID=0 SLURM_NTASKS=1 LOCAL_RANK=1 WORLD_SIZE=2", 1),
        ("SLURM_PROCID=0 SLURM_NTASKS=2 LOCAL_RANK=1 WORLD_SIZE=1", 0),
        ("LOCAL_RANK=1 WORLD_SIZE=4 NODE_RANK=0", 1),
    ],
)
def test_both_find_the_same_rank(variables, rank):
    assert ranks_with(variables) == (rank, rank)


@pytest.mark.parametrize(
    ("variables", "fallback"),
    [
        ("", 0),
        ("LOCAL_RANK=1", 0),
        ("LOCAL_RANK=1 WORLD_SIZE=4 NODE_RANK=1", 0),
        ("LOCAL_RANK=1 WORLD_SIZE=4 GROUP_RANK=1", 0),
        ("LOCAL_RANK=0 WORLD_SIZE=4 SLURM_PROCID=1 SLURM_NTASKS=2", 1),
    ],
)
def test_where_the_program_finds_none_the_package_takes_the_task_or_0(variables, fallback):
    assert ranks_with(variables) == (None, fallback)
