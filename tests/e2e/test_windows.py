"""Schedules, triggers and the flight recorder, on jobs that know nothing of them."""

import gzip
import json
import os
import pickle
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    PATIENCE,
    VRAMSCOPE,
    Child,
    Job,
    Recorder,
    Recording,
    job_command,
    names_in,
    read_line,
    steps_in,
    summary_of,
    vramscope,
    wait_until,
)


def windows_of(job, folder, options, *calls):
    job.call("build")
    with Recorder(job, folder, *options) as recorder:
        for words in calls:
            job.call(*words)
        recorder.stop()
    return steps_in(folder)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--every 4", {4: [3], 8: [7], 12: [11]}),
        ("--every 4 --active 2 --skip 3", {7: [5, 6], 11: [9, 10]}),
        ("--every 5 --active 5", {5: [0, 1, 2, 3, 4], 10: [5, 6, 7, 8, 9]}),
        ("--every 1 --repeat 3", {1: [0], 2: [1], 3: [2]}),
        ("--every 10 --first-step 9", {10: [0], 20: [10]}),
        ("--every 10 --active 3 --first-step 108 --repeat 1", {110: [0, 1]}),
        ("--every 3 --level memory --repeat 2 --keep-steps 1", {3: [2], 6: [5]}),
        ("--every 2 --active 2 --skip 6 --memory-skip 4 --repeat 1", {6: [4, 5], 8: [6, 7]}),
    ],
)
def test_each_window_holds_exactly_its_steps(window_job, tmp_path, options, expected):
    found = windows_of(window_job, tmp_path, options.split(), ("train", 13))
    assert found == {f"iteration_{done}/rank0.vrs": steps for done, steps in expected.items()}
    for name, steps in found.items():
        assert summary_of(tmp_path / name)["steps"] == len(steps)


def test_a_window_equals_the_same_steps_of_a_whole_capture(window_job, tmp_path):
    window_job.call("build")
    losses = window_job.call("train", 6)
    window_job.call("build")
    with Recorder(window_job, tmp_path / "windows", "--every", 6, "--active", 2) as recorder:
        assert window_job.call("train", 6) == losses
        recorder.stop()
    window = Recording(tmp_path / "windows/iteration_6/rank0.vrs")
    with Recorder(window_job, tmp_path / "whole.vrs") as recorder:
        window_job.call("train", 2)
        whole = recorder.detach()
    assert window.operator_counts() == whole.operator_counts()
    assert [row["name"] for row in window.summary["modules"]] == [
        row["name"] for row in whole.summary["modules"]
    ]
    assert [event["size"] for event in window.events("cpu", "alloc")] == [
        event["size"] for event in whole.events("cpu", "alloc")
    ]
    assert [window.phases_of(step) for step in window.steps] == [["forward", "backward", "optimizer"]] * 2
    assert all(step["whole"] for step in window.summary["step_times"])


def test_several_optimizers_make_one_step_and_a_new_one_is_followed(window_job, tmp_path):
    found = windows_of(window_job, tmp_path / "gan", ["--every", 1, "--repeat", 3], ("train_gan", 5))
    assert found == {f"iteration_{step + 1}/rank0.vrs": [step] for step in range(3)}
    assert all(len(Recording(tmp_path / "gan" / name).named("second")) == 1 for name in found)
    calls = ("train", 3), ("replace_optimizer",), ("train", 7)
    assert windows_of(window_job, tmp_path / "new", ["--every", 10], *calls) == {
        "iteration_10/rank0.vrs": [9]
    }


def test_other_formats_lie_beside_a_window_and_count_as_one_rank(window_job, tmp_path):
    options = [
        "--every",
        2,
        "--skip",
        2,
        "--memory-skip",
        0,
        "--repeat",
        1,
        "--also",
        "trace,snapshot,html,kernels",
    ]
    windows_of(window_job, tmp_path, options, ("train", 5))
    assert names_in(tmp_path) == [
        *(f"iteration_2/rank0{end}" for end in (".vrs", "_memory_snapshot.pickle", "_report.html")),
        *(f"iteration_4/rank0{end}" for end in (".vrs", "_kernels.csv", "_report.html", "_trace.json.gz")),
    ]
    events = json.loads(gzip.decompress((tmp_path / "iteration_4/rank0_trace.json.gz").read_bytes()))
    assert any(event.get("name") == "step 3" for event in events["traceEvents"])
    assert pickle.loads((tmp_path / "iteration_2/rank0_memory_snapshot.pickle").read_bytes())["device_traces"]
    assert [len(iteration["ranks"]) for iteration in summary_of(tmp_path)["iterations"]] == [1, 1]


def test_a_file_and_a_signal_each_start_a_window(window_job, tmp_path):
    window_job.call("build")
    with Recorder(window_job, tmp_path, "--trigger-signal", "USR1", "--active", 2) as recorder:
        for trigger in (
            (tmp_path / "trigger").touch,
            lambda: recorder.process.send_signal(signal.SIGUSR1),
        ) * 2:
            window_job.call("train", 2)
            trigger()
            time.sleep(0.6)
            window_job.call("train", 3)
        recorder.stop()
    assert steps_in(tmp_path) == {f"iteration_{end}/rank0.vrs": [end - 2, end - 1] for end in (5, 10, 15, 20)}


def test_cuda_windows_have_exact_memory_and_only_their_own_kernels(standin, tmp_path):
    job_env, viewer_env = standin()
    with Job(job_command("cuda_job.py"), job_env) as job:
        with Recorder(job, tmp_path / "one.vrs", env=viewer_env) as recorder:
            job.call("train", 1)
            one = recorder.detach().summary
        with Recorder(job, tmp_path, "--every", 4, "--memory-skip", 2, env=viewer_env) as recorder:
            for _ in range(3):
                job.call("train", 4)
                time.sleep(1)  # CUPTI is switched off in this time, and on again for the next window.
            reserved = job.call("statistics", 0, "current")[2]
            recorder.stop()
    for done in (4, 6, 8, 10, 12):
        summary = summary_of(tmp_path / f"iteration_{done}/rank0.vrs")
        assert summary["kernel_calls"] == (one["kernel_calls"] if done % 4 == 0 else None)
        assert summary["memory"]["cuda:0"]["peak_allocated"] == one["memory"]["cuda:0"]["peak_allocated"]
        assert summary["memory"]["cuda:0"]["peak_reserved"] == reserved


@pytest.mark.parametrize(("how", "status"), [("raise", 1), ("crash", 139), ("kill", 137), ("well", 0)])
def test_the_flight_recorder_writes_the_last_steps_of_a_job_that_fails(tmp_path, how, status):
    command = job_command("window_job.py", "train_and_end", 9, json.dumps(how))
    done = vramscope(
        "record",
        *("-o", tmp_path, "--keep-steps", 3, "--", *command),
        status=status,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )
    assert ("ValueError: the job's own error" in done.stderr) == (how == "raise")
    assert steps_in(tmp_path) == ({"iteration_9_exit/rank0.vrs": [6, 7, 8]} if status else {})
    if status:
        recording = Recording(tmp_path / "iteration_9_exit/rank0.vrs")
        assert recording.named("aten::flip")
        assert not recording.warns("estimate")
        assert {"0", "2"} <= {module["name"] for module in recording.summary["modules"]}


def test_an_oom_is_written_and_explained_from_the_last_events(standin, tmp_path):
    env, folder = standin()[0], tmp_path / "out"
    command = job_command("window_job.py", "leak_on_the_gpu")
    done = vramscope("record", "-o", folder, "--keep-events", 300, "--", *command, status=1, env=env)
    assert "OutOfMemoryError" in done.stderr
    [name] = names_in(folder)
    assert name == "iteration_19_exit/rank0.vrs"
    summary = summary_of(folder / name)
    assert 2 < summary["steps"] < 19
    assert summary["memory"]["cuda:0"]["final_allocated"] > 19 * (100 << 20)
    oom, *_ = json.loads(vramscope("diagnose", folder / name, "--json").stdout)["findings"]
    assert (oom["kind"], oom["cause"]) == ("oom", "leak")


def test_a_later_oom_in_the_same_step_gets_a_file_of_its_own(window_job, tmp_path):
    with Recorder(window_job, tmp_path, "--keep-steps", 2) as recorder:
        window_job.call("run_out")
        wait_until(lambda: steps_in(tmp_path))
        window_job.call("run_out")
        recorder.stop()
    ooms = {name: summary_of(tmp_path / name)["memory"]["cpu"]["ooms"] for name in names_in(tmp_path)}
    assert ooms == {"iteration_0_exit/rank0.vrs": 1, "iteration_0_exit/rank0_2.vrs": 2}


def test_record_ends_with_the_job_and_not_with_its_helper(tmp_path):
    command = job_command("window_job.py", "leave_a_helper_and_fail")
    with Child(
        [VRAMSCOPE, "record", "-o", tmp_path, "--keep-steps", "2", "--", *command], stdin=subprocess.PIPE
    ) as child:
        assert child.process.wait(PATIENCE) == 7
    assert names_in(tmp_path) == ["iteration_0_exit/rank0.vrs"]


def test_a_signal_reaches_the_job_once_whether_it_was_sent_to_the_recorder_or_the_group(tmp_path):
    command = [
        VRAMSCOPE,
        "record",
        "-o",
        tmp_path,
        "--every",
        "9",
        "--",
        *job_command("window_job.py", "count_signals"),
    ]
    with Job(command, start_new_session=True) as recorder:
        for send in (os.killpg, os.kill) * 2:
            send(recorder.pid, signal.SIGUSR2)
            time.sleep(0.7)
        assert (recorder.finish(), recorder.answer()) == (0, 4)


def test_the_flight_recorder_keeps_so_many_events_in_bounded_memory(cpu_job, tmp_path):
    def resident():
        return int(Path(f"/proc/{recorder.pid}/status").read_text().split("RssAnon:")[1].split()[0]) << 10

    def has_caught_up():
        """An OOM that comes while the ring is full is dropped with the rest."""

        def ticks():
            return int(Path(f"/proc/{recorder.pid}/stat").read_text().split()[13])

        before = ticks()
        time.sleep(1)
        return ticks() - before < 10

    reuses_memory = {"ASAN_OPTIONS": "quarantine_size_mb=0"}
    with Recorder(cpu_job, tmp_path, "--keep-events", 3000, env=reuses_memory) as recorder:
        cpu_job.call("hold", 123_456)
        cpu_job.call("flood", 50_000)
        before = resident()
        cpu_job.call("flood", 500_000)
        wait_until(has_caught_up)
        assert resident() < before + (16 << 20)
        assert cpu_job.call("ask_too_much") == "raised"
        wait_until(lambda: names_in(tmp_path))
        recorder.stop()
    recording = Recording(tmp_path / "iteration_0_exit/rank0.vrs")
    assert len(recording.slices) + len(recording.events("cpu", "alloc", "free")) == pytest.approx(3000, abs=2)
    assert recording.summary["memory"]["cpu"]["ooms"] == 1
    # It was allocated long before what was kept.
    assert any(
        site["function"] == "größe" and site["at_end_bytes"] == 123_456 for site in recording.summary["sites"]
    )
    cpu_job.call("let_go")


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--every 2 --active 3", 2, "more steps than the period"),
        ("--every 2 --memory-active 3", 2, "more steps than the period"),
        ("--every 0", 2, "--every"),
        ("--skip 3", 2, "needs --every"),
        ("--every 2 --steps 3", 2, "--steps"),
        ("--every 2 --ranks 1-", 2, "not a list of ranks"),
        ("--every 2 --also pdf", 2, "pdf"),
        ("--every 2 --ranks 0,1", 1, "no rank 1: the job has 1 rank"),
        ("--every 2 -o /proc/nowhere", 1, "Cannot write to the folder /proc/nowhere"),
    ],
)
def test_impossible_options_fail_before_the_job_starts(tmp_path, options, status, words):
    (tmp_path / "job.py").write_text("print('started')")
    output = [] if "-o" in options.split() else ["-o", tmp_path / "out"]
    done = vramscope("record", *output, *options.split(), "--", "python3", tmp_path / "job.py", status=status)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_failed_write_leaves_no_part_and_stops_nothing(window_job, tmp_path):
    window_job.call("build")
    with Recorder(window_job, tmp_path, "--every", 2) as recorder:
        limits = resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (500, resource.RLIM_INFINITY))
        window_job.call("train", 3)
        assert "The job runs on" in read_line(recorder.process.stderr)
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, limits)
        window_job.call("train", 1)
        recorder.process.send_signal(signal.SIGINT)
        assert recorder.process.wait(PATIENCE) == 1
    assert names_in(tmp_path) == ["iteration_4/rank0.vrs"]


def test_a_job_goes_on_while_its_recorder_is_stopped_or_gone(window_job, tmp_path):
    window_job.call("build")
    with Recorder(window_job, tmp_path, "--every", 3) as recorder:
        recorder.process.send_signal(signal.SIGSTOP)
        window_job.call("train", 7)
        recorder.process.send_signal(signal.SIGCONT)
        wait_until(lambda: len(steps_in(tmp_path)) == 2)
    assert steps_in(tmp_path) == {"iteration_3/rank0.vrs": [2], "iteration_6/rank0.vrs": [5]}
    assert len(window_job.call("train", 7)) == 7
