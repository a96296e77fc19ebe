"""Ranks that are forked, change their title, or are started by Lightning, also under Slurm."""

import re
from pathlib import Path

import pytest
from harness import (
    GLOO,
    JOB_PYTHON,
    JOBS,
    PATIENCE,
    VRAMSCOPE,
    Child,
    Recording,
    job_command,
    names_in,
    steps_in,
    summary_of,
    torchrun,
    vramscope,
    wait_for_summary,
)

SLURM = {**GLOO, "SLURM_PROCID": "0", "SLURM_NTASKS": "1"}


def command_for(how, folder):
    if how == "title":
        return [*torchrun(2), JOBS / "launcher_job.py", how, folder]
    return job_command("launcher_job.py", how, folder)


def is_finished(summary):
    return not any("unfinished" in warning for warning in summary["warnings"])


def check_ranks(recordings, folder):
    assert names_in(recordings) == ["rank0.vrs", "rank1.vrs"]
    for rank in range(2):
        summary = summary_of(recordings / f"rank{rank}.vrs")
        pid = int((folder / f"ready{rank}").read_text())
        assert (summary["rank"], summary["world_size"], summary["pid"]) == (rank, 2, pid)
        assert summary["steps"] >= 2


@pytest.mark.parametrize("how", ["fork", "lightning", "title"])
def test_each_rank_is_recorded_and_attached_to_under_its_true_number(tmp_path, how):
    """The launched capture ends by itself, so the same job then serves for an attach."""
    (tmp_path / "go").touch()
    record = [VRAMSCOPE, "record", "-o", f"{tmp_path}/launched/", "--steps", "3", "--"]
    with Child([*record, *command_for(how, tmp_path)], SLURM) as recorder:
        try:
            for rank in range(2):
                wait_for_summary(tmp_path / f"launched/rank{rank}.vrs", is_finished)
            rank1 = (tmp_path / "ready1").read_text()
            launcher = re.search(r"PPid:\s*(\d+)", Path(f"/proc/{rank1}/status").read_text())[1]
            vramscope("attach", launcher, "-o", tmp_path / "attached", "--steps", 2)
        finally:
            (tmp_path / "go").unlink()
            assert recorder.process.wait(PATIENCE) == 0
    check_ranks(tmp_path / "launched", tmp_path)
    check_ranks(tmp_path / "attached", tmp_path)


def test_forked_ranks_give_windows_and_their_good_end_is_no_failure(tmp_path):
    options = ["-o", tmp_path / "out", "--every", 2, "--active", 1, "--keep-events", 1000]
    vramscope("record", *options, "--", *command_for("fork", tmp_path), env=SLURM)
    assert steps_in(tmp_path / "out") == {
        f"iteration_{done}/rank{rank}.vrs": [done - 1] for done in (2, 4) for rank in (0, 1)
    }


@pytest.mark.parametrize("how", ["late", "loader", "lightning"])
def test_files_get_their_names_once_all_ranks_are_known(tmp_path, how):
    vramscope("record", "-o", tmp_path / "out", "--", *command_for(how, tmp_path), env=GLOO)
    check_ranks(tmp_path / "out", tmp_path)
    assert [path.name for path in tmp_path.glob("out*")] == ["out"]


def test_a_trainer_that_is_left_out_is_counted(tmp_path, out):
    said = vramscope("record", "-o", out, "--", *command_for("sweep", tmp_path)).stderr
    assert summary_of(out)["steps"] == 3
    assert "1 more of the command's processes trained" in said


def test_a_child_that_is_the_first_to_import_pytorch_is_followed(out):
    source = "import os\nif os.fork(): exit(os.wait()[1])\nimport torch; torch.nn.Tanh()(torch.ones(9))\n"
    source += "torch.optim.SGD([torch.nn.Parameter()]).step(); os._exit(0)"
    vramscope("record", "-o", out, "--", JOB_PYTHON, "-c", source)
    assert Recording(out).operator_counts()["aten::tanh"] == 1


def test_helpers_get_no_thread_and_the_empty_recording_says_why(tmp_path, out):
    done = vramscope("record", "-o", out, "--", *command_for("helpers", tmp_path))
    assert done.stdout == "1\n"
    assert names_in(tmp_path) == ["out.vrs"]
    assert not {"aten::tanh", "aten::linear"} & Recording(out).operator_counts().keys()
    assert "No process of the command called a module" in done.stderr
