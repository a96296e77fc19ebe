"""Folders of ranks, from a real torchrun."""

import gzip
import json
import os
import shutil
import subprocess

import pytest
from harness import GLOO, JOBS, PATIENCE, torchrun, vramscope

SLOW, HEAVY = 1, 2


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    subprocess.run(
        [*torchrun(3), JOBS / "rank_job.py", folder, str(SLOW), str(HEAVY)],
        env=os.environ | GLOO,
        check=True,
        timeout=PATIENCE,
    )
    return folder


def iterations_in(folder, status=0):
    return json.loads(vramscope("summary", folder, "--json", status=status).stdout)["iterations"]


def test_the_straggler_and_the_worst_rank_are_named(run):
    even, uneven = iterations_in(run)
    assert (even["iteration"], even["straggler"], even["worst_rank"]) == (6, None, HEAVY)
    assert (uneven["iteration"], uneven["straggler"], uneven["worst_rank"]) == (12, SLOW, HEAVY)
    assert all(rank["step_ns"] > 680e6 for rank in uneven["ranks"])
    assert f"Rank {SLOW} is the straggler" in vramscope("summary", run).stdout

    [product] = [row for row in uneven["operators"] if row["name"] == "aten::addmm"]
    sizes = [4096 * 64 * 4, 64 * 64 * 4, 64 * 64 * 4]
    assert (product["mean_allocated_bytes"], product["max_allocated_bytes"]) == (sum(sizes) // 3, sizes[0])


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("profile_CPU_CUDA_{step:06}/rank{rank:02}_host_{pid}.17{step:04}{rank}.pt.trace.json.gz", [6, 12]),
        ("stage_{step:02}_rank{rank}.json.gz", [None, None]),
        ("host_{pid}.17{step:04}{rank}.pt.trace.json.gz", [None, None]),
        ("iteration_{step}/rank{rank}.vrs", [6, 12]),
    ],
    ids=["lingua", "vllm-omni", "tensorboard", "ours"],
)
def test_every_layout_gives_the_same_ranks(run, tmp_path, layout, numbers):
    for step in (6, 12):
        for rank in range(3):
            source = run / f"iteration_{step}/rank{rank}_trace.json.gz"
            target = tmp_path / layout.format(step=step, rank=rank, pid=900 - rank)
            target.parent.mkdir(exist_ok=True)
            if target.suffix == ".vrs":
                vramscope("convert", source, "-o", target)
            else:
                shutil.copy(source, target)
    iterations = iterations_in(tmp_path)
    assert [iteration["iteration"] for iteration in iterations] == numbers
    assert [[rank["rank"] for rank in iteration["ranks"]] for iteration in iterations] == [[0, 1, 2]] * 2
    assert [iteration["straggler"] for iteration in iterations] == [None, SLOW]


def test_bad_and_half_written_files_do_not_stop_the_rest(run, tmp_path):
    for rank in range(3):
        shutil.copy(run / f"iteration_12/rank{rank}_trace.json.gz", tmp_path / f"run_rank{rank}.json.gz")
    packing = tmp_path / "run_rank0.json.gz"
    (tmp_path / "run_rank0.json").write_bytes(gzip.decompress(packing.read_bytes()))
    packing.write_bytes(packing.read_bytes()[: packing.stat().st_size // 2])
    (tmp_path / "run_rank3.vrs").write_bytes(b"")
    (tmp_path / "config.json").write_text('{"lr": 0.1}')
    [iteration] = iterations_in(tmp_path, status=1)
    assert [rank["paths"] for rank in iteration["ranks"]] == [
        [str(tmp_path / name)] for name in ("run_rank0.json", "run_rank1.json.gz", "run_rank2.json.gz")
    ]
    assert iteration["straggler"] == SLOW
