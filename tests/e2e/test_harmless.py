"""The job never notices."""

import signal

from harness import (
    CACHE,
    Job,
    Recorder,
    Recording,
    capture,
    job_command,
    summary_of,
    vramscope,
    wait_for_summary,
)


def test_losses_are_bit_identical_however_often_we_attach(out):
    with Job(job_command("cpu_job.py")) as job, Job(job_command("cpu_job.py")) as twin:
        twin.send("train", 400)
        job.send("train", 400)
        seen = []
        for _ in range(5):
            vramscope("attach", job.pid, "-o", out, "--duration", 0.1)
            seen.append(summary_of(out)["operator_calls"])
        assert seen[0] > 0
        losses = job.answer()
        assert losses == twin.answer()
        assert len(set(losses)) == 400
        assert job.finish() == 0


def test_a_compiled_model_gives_the_same_losses_and_is_not_recompiled(out):
    env = {
        "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        # Inductor neither tries out each set of vector instructions nor compiles their headers.
        "TORCHINDUCTOR_VEC_ISA_OK": "0",
    }
    with Job(job_command("cpu_job.py"), env) as job, Job(job_command("cpu_job.py"), env) as twin:
        job.call("compile_model")
        twin.call("compile_model")
        recording, during = capture(job, out, "train_compiled", 5)
        after = job.call("train_compiled", 5)
        assert [during, after] == [twin.call("train_compiled", 5), twin.call("train_compiled", 5)]
    assert after["graphs"] == 1
    assert recording.operator_counts()["CompiledFunctionBackward"] == 5
    assert [recording.phases_of(step) for step in recording.steps] == [
        ["forward", "backward", "optimizer"]
    ] * 5


def test_a_killed_recorder_leaves_a_readable_file_and_a_healthy_job(cpu_job, out):
    with Recorder(cpu_job, out) as recorder:
        cpu_job.call("train", 5)
        wait_for_summary(out, lambda summary: summary["steps"] == 5)
        recorder.process.kill()
    recording = Recording(out)
    assert recording.summary["steps"] == 5
    assert recording.warns("unfinished")
    assert capture(cpu_job, out, "train", 2)[0].summary["steps"] == 2


def test_a_stalled_recorder_drops_events_and_recovers_without_holding_up_the_job(cpu_job, out):
    with Recorder(cpu_job, out) as recorder:
        recorder.process.send_signal(signal.SIGSTOP)
        cpu_job.call("flood", 550_000)
        cpu_job.call("hold", 9_000_001)
        recorder.process.send_signal(signal.SIGCONT)
        wait_for_summary(
            out, lambda summary: summary["memory"].get("cpu", {}).get("peak_allocated", 0) > 9_000_000
        )
        cpu_job.call("let_go")
        recorder.process.send_signal(signal.SIGINT)
        assert recorder.process.wait() == 0
    summary = summary_of(out)
    assert summary["dropped_events"] > 0
    assert any("dropped" in warning for warning in summary["warnings"])
    # The tensor was made inside the gap, so only a new baseline can know of it.
    memory = summary["memory"]["cpu"]
    assert memory["peak_allocated"] - memory["final_allocated"] >= 9_000_001


def test_a_job_that_closes_our_sockets_keeps_its_own_files(out):
    with Job(job_command("cpu_job.py")) as job:
        with Recorder(job, out) as recorder:
            assert job.call("reuse_descriptors") == 0
            assert recorder.wait().warns("the job closed its file descriptors")
        assert capture(job, out, "train", 2)[0].summary["steps"] == 2


def test_the_recording_ends_with_the_job(out):
    with Job(job_command("cpu_job.py")) as job, Recorder(job, out) as recorder:
        job.call("train", 3)
        assert job.finish() == 0
        recording = recorder.wait()
    assert recording.summary["steps"] == 3
    assert not recording.warns("unfinished")
