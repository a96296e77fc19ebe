"""Jobs that are stuck, attached to after the fact, and the dumps that they leave."""

import contextlib
import json
import os
import pickle
import signal
import socket
import subprocess

import pytest
from harness import (
    GLOO,
    JOBS,
    PATIENCE,
    VRAMSCOPE,
    Child,
    diagnosis_of,
    job_command,
    line_of,
    names_in,
    read_line,
    summary_of,
    torchrun,
    vramscope,
    wait_until,
)

SCRIPT = JOBS / "hang_job.py"


def family_of(pid):
    with contextlib.suppress(FileNotFoundError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children") as children:
                for child in children.read().split():
                    yield from family_of(int(child))
    yield pid


@contextlib.contextmanager
def stuck(fault, ranks=0, launcher=(), env=None):
    """Gives the process once its fault has come. `announcer` is the process that met it."""
    command = [*torchrun(ranks), str(SCRIPT), fault] if ranks else job_command(SCRIPT.name, fault)
    with Child([*launcher, *command], {**GLOO, **(env or {})}, stdout=subprocess.PIPE) as job:
        try:
            job.announcer = int(read_line(job.process.stdout))
            yield job
        finally:
            for pid in reversed(list(family_of(job.pid))):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def inspection_of(job, *options):
    return json.loads(vramscope("inspect", job.pid, "--json", *options).stdout)


def hang_in(answer):
    [hang] = [finding for finding in answer["findings"] if finding["kind"] == "hang"]
    return hang


def place_of(finding):
    return os.path.basename(finding["site"]["file"]), finding["site"]["line"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("loader", "worker"), ("skipped", "mismatch"), ("dead_worker",) * 2, ("gil",) * 2]
)
def test_the_rank_that_the_others_wait_for_is_named_with_its_line(fault, cause):
    with stuck(fault, ranks=3) as job:
        hang = hang_in(inspection_of(job))
    assert (hang["cause"], hang["ranks"], place_of(hang)) == (
        cause,
        [1],
        (SCRIPT.name, line_of(SCRIPT, fault)),
    )
    assert f"hang_job.py:{line_of(SCRIPT, 'all_reduce')}" in " ".join(hang["details"])
    if fault == "skipped":
        assert "all_reduce" in hang["message"]
        assert "barrier on rank 1" in hang["message"]


@pytest.mark.parametrize("fault", ["after_timeout", "after_restart", "at_restart"])
def test_an_earlier_timeout_or_an_earlier_group_does_not_move_the_blame(fault):
    with stuck(fault, ranks=3) as job:
        hang = hang_in(inspection_of(job))
    assert (hang["cause"], hang["ranks"]) == ("blocked", [1])
    assert place_of(hang) == (SCRIPT.name, line_of(SCRIPT, "later"))


def test_ranks_that_have_caught_a_timeout_do_not_wait_in_its_collective():
    with stuck("caught", ranks=2) as job:
        hang = hang_in(inspection_of(job))
    assert (hang["ranks"], place_of(hang)) == ([0, 1], (SCRIPT.name, line_of(SCRIPT, "caught")))
    assert "all_reduce" not in " ".join([hang["message"], *hang["details"]])


def test_ranks_that_get_on_have_no_alarm_until_one_is_stopped():
    with stuck("healthy", ranks=2) as job:
        assert "hang" not in [finding["kind"] for finding in inspection_of(job, "--duration", 2)["findings"]]
        os.kill(job.announcer, signal.SIGSTOP)
        hang = hang_in(inspection_of(job))
    assert (hang["cause"], hang["ranks"]) == ("stopped", [1])


def test_a_job_alone_is_stuck_at_its_own_line_and_the_recording_keeps_its_threads(out):
    with stuck("queue") as job:
        screen = vramscope("inspect", job.pid, "-o", out).stdout
    assert "Hang" in screen
    assert f"hang_job.py:{line_of(SCRIPT, 'queue')}" in screen
    diagnosis = diagnosis_of(out)
    assert place_of(hang_in(diagnosis)) == (SCRIPT.name, line_of(SCRIPT, "queue"))
    main = diagnosis["threads"][0]
    assert (main["name"], main["wait"], main["gil"]) == ("MainThread", "lock", False)
    assert [frame["function"] for frame in main["stack"]] == ["wait", "get", "go_wrong", "train", "<module>"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to hide files of /proc as Yama does")
def test_where_the_viewer_may_not_read_the_job_the_agent_lends_it_the_memory(tmp_path):
    # A socket cannot be opened. It is mounted over the files that Yama keeps from a viewer.
    script = 'for file in $FILES; do mount --bind "$SOCKET" $file; done; exec "$@"'
    with stuck("loader") as job, socket.socket(socket.AF_UNIX) as blocker:
        blocker.bind(str(tmp_path / "socket"))
        files = [
            f"/proc/{pid}/{name}" for pid in (job.pid, job.announcer) for name in ("mem", "task/*/syscall")
        ]
        env = {**os.environ, "FILES": " ".join(files), "SOCKET": blocker.getsockname()}
        command = [
            "unshare",
            "--mount",
            "sh",
            "-ec",
            script,
            "sh",
            VRAMSCOPE,
            "inspect",
            str(job.pid),
            "--json",
        ]
        hang = hang_in(json.loads(subprocess.check_output(command, env=env, timeout=PATIENCE)))
    assert (hang["cause"], place_of(hang)) == ("worker", (SCRIPT.name, line_of(SCRIPT, "loader")))


def test_a_loop_that_trains_through_a_function_is_known_as_one():
    with stuck("fit") as job:
        assert place_of(hang_in(inspection_of(job))) == (SCRIPT.name, line_of(SCRIPT, "fit"))


def test_a_worker_that_runs_is_no_hang_while_no_step_has_been_seen():
    with stuck("long_batch") as job:
        answer = inspection_of(job)
    assert "hang" not in [finding["kind"] for finding in answer["findings"]]
    assert "tokenise" in [
        row["stack"][0]["function"] for row in answer["threads"] if row["worker"] and row["stack"]
    ]


def test_a_server_that_has_trained_and_gets_no_request_has_its_stack_and_no_alarm():
    with stuck("server") as job:
        answer = inspection_of(job)
    assert "hang" not in [finding["kind"] for finding in answer["findings"]]
    main = answer["threads"][0]
    assert (main["wait"], main["stack"][1]["line"]) == ("connection", line_of(SCRIPT, "server"))


@pytest.mark.parametrize(("fault", "kind"), [("slow", "cpu_work"), ("slow_worker", "data_wait")])
def test_a_slow_python_function_is_named_by_its_line(fault, kind, out):
    with stuck(fault) as job:
        vramscope("attach", job.pid, "-o", out, "--duration", 3)
    finding = diagnosis_of(out)["findings"][0]
    assert (finding["kind"], place_of(finding)) == (kind, (SCRIPT.name, line_of(SCRIPT, "slow")))
    assert line_of(SCRIPT, "slow") in [row["line"] for row in summary_of(out)["python_lines"][:2]]


@pytest.mark.parametrize("options", [["--keep-steps", "5"], []])
def test_under_record_the_folder_of_a_stalled_job_gives_one_verdict(options, tmp_path):
    def hangs():
        done = subprocess.run([VRAMSCOPE, "diagnose", tmp_path, "--json"], capture_output=True, text=True)
        findings = json.loads(done.stdout)["findings"] if done.stdout else []
        return [each for each in findings if each["kind"] == "hang" and each["site"]]

    with stuck("queue", ranks=2, launcher=[VRAMSCOPE, "record", "-o", f"{tmp_path}/", *options, "--"]):
        wait_until(lambda: len([name for name in names_in(tmp_path) if name.endswith(".vrs")]) == 2)
        wait_until(hangs)
        [hang] = hangs()
    assert (hang["ranks"], place_of(hang)) == ([1], (SCRIPT.name, line_of(SCRIPT, "queue")))
    assert not options or all("stall" in name for name in names_in(tmp_path) if name.endswith(".vrs"))


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """What PyTorch's own flight recorder holds when rank 1 of three has stayed away from an all_reduce."""
    folder = tmp_path_factory.mktemp("dumps")
    command = [*torchrun(3), JOBS / "flight_job.py", folder]
    subprocess.run(command, env={**os.environ, **GLOO}, check=True, timeout=PATIENCE)
    return folder


@pytest.mark.parametrize("form", ["pickle", "json"])
def test_pytorchs_own_dumps_name_the_rank_that_stayed_away(dumps, form):
    hang = hang_in(diagnosis_of(dumps / form))
    assert (hang["cause"], hang["ranks"]) == ("absent", [1])


def test_missing_and_cut_dumps_are_said_and_do_not_stop_the_rest(dumps, tmp_path):
    whole = (dumps / "pickle/trace_2").read_bytes()
    assert pickle.loads(whole)["entries"]
    (tmp_path / "trace_0").write_bytes((dumps / "pickle/trace_0").read_bytes())
    (tmp_path / "trace_2").write_bytes(whole)
    hang = hang_in(diagnosis_of(tmp_path))
    assert (hang["cause"], hang["ranks"]) == ("missing", [1])
    (tmp_path / "trace_1").write_bytes((dumps / "pickle/trace_1").read_bytes())
    (tmp_path / "trace_2").write_bytes(whole[: len(whole) // 2])
    done = vramscope("diagnose", tmp_path)
    assert "The others wait for rank 1" in done.stdout
    assert "trace_2" in done.stdout + done.stderr
