"""Jobs of several ranks, with real torchrun and gloo on loopback."""

import json
import subprocess

from harness import (
    GLOO,
    JOBS,
    PATIENCE,
    VRAMSCOPE,
    Child,
    Job,
    Recorder,
    Recording,
    free_port,
    job_command,
    names_in,
    steps_in,
    summary_of,
    torchrun,
    vramscope,
    wait_until,
)

SCRIPT = JOBS / "window_job.py"


def test_every_rank_is_recorded_and_no_loader_worker(out, tmp_path):
    command = [*torchrun(2), SCRIPT, "train_as_a_rank", 3, "true"]
    vramscope("record", "-o", out, "--", *command, env=GLOO)
    assert steps_in(tmp_path) == {"out.vrs": [0, 1, 2], "out_rank1.vrs": [0, 1, 2]}
    for rank, name in enumerate(names_in(tmp_path)):
        recording = Recording(tmp_path / name)
        assert (recording.summary["rank"], recording.summary["world_size"]) == (rank, 2)
        assert not recording.named("aten::tanh")


def test_two_machines_write_the_chosen_ranks_to_one_folder(tmp_path):
    port = free_port()

    def node(number):
        launcher = [*torchrun(2, port), "--nnodes=2", f"--node-rank={number}"]
        options = ["-o", tmp_path, "--every", "3", "--active", "2", "--ranks", "0,2-3"]
        return Child([VRAMSCOPE, "record", *options, "--", *launcher, SCRIPT, "train_as_a_rank", "7"], GLOO)

    with node(0) as first, node(1) as second:
        assert [each.process.wait(PATIENCE) for each in (first, second)] == [0, 0]
    assert steps_in(tmp_path) == {
        f"iteration_{done}/rank{rank}.vrs": [done - 2, done - 1] for done in (3, 6) for rank in (0, 2, 3)
    }
    assert [len(iteration["ranks"]) for iteration in summary_of(tmp_path)["iterations"]] == [3, 3]


def test_a_rank_that_torchrun_will_not_start_is_refused(tmp_path):
    command = [*torchrun(2), "--nnodes", "1:2", SCRIPT]
    error = vramscope("record", "-o", tmp_path, "--every", 2, "--ranks", 4, "--", *command, status=1).stderr
    assert "no rank 4: the job has 4 ranks" in error


def test_ranks_that_a_script_spawns_are_told_apart(tmp_path):
    command = job_command("window_job.py", "spawn_ranks", json.dumps(str(tmp_path / "store")))
    vramscope("record", "-o", tmp_path / "ranks", "--", *command, env=GLOO)
    assert steps_in(tmp_path) == {f"ranks/rank{rank}.vrs": [0, 1, 2, 3] for rank in range(2)}


def test_attaching_to_a_launcher_takes_its_ranks_and_triggers_them_together(tmp_path):
    command = [*torchrun(2), SCRIPT, "train_as_a_rank_until", json.dumps(str(tmp_path / "stop"))]
    with Job(command, GLOO, stderr=subprocess.DEVNULL) as launcher:
        try:
            vramscope("attach", launcher.pid, "-o", tmp_path / "whole", "--steps", 2)
            error = vramscope("attach", launcher.pid, "-o", tmp_path, "--ranks", 2, status=1).stderr
            with Recorder(
                launcher, tmp_path / "windows", "--trigger-file", tmp_path / "go", "--active", 2
            ) as recorder:
                (tmp_path / "go").touch()
                wait_until(lambda: len(steps_in(tmp_path / "windows")) == 2)
                recorder.stop()
        finally:
            (tmp_path / "stop").touch()
            assert launcher.process.wait(PATIENCE) == 0
    assert "no rank 2" in error
    assert [summary_of(tmp_path / f"whole/rank{rank}.vrs")["steps"] for rank in range(2)] == [2, 2]
    assert names_in(tmp_path / "whole") == ["rank0.vrs", "rank1.vrs"]
    first, second = steps_in(tmp_path / "windows").values()
    assert len(first) == len(second) == 2
    assert abs(first[0] - second[0]) <= 1  # The count may have begun between the two ranks' ends of a step.
