import pytest
from harness import Recorder, capture

PASS = ["forward", "backward"]


@pytest.mark.parametrize(
    ("call", "phases"),
    [
        (["train", 4], [*PASS, "optimizer"]),
        (["train", 4, 3], [*PASS * 3, "optimizer"]),
        (["train_with_two_optimizers", 4], [*PASS, "optimizer", "optimizer"]),
        (["train_gan", 4], [*PASS, "optimizer"] * 2),
        (["train_with_closure", 4], [*PASS, "optimizer"]),
        (["train_beside_a_busy_thread", 4], [*PASS, "optimizer"]),
        (["train_by_hand", 4], PASS),
        (["infer", 4], ["forward"]),
        (["infer_in_profiler_steps", 4], ["forward"] * 3),
    ],
    ids=[
        "plain",
        "accumulation",
        "two optimizers",
        "gan",
        "closure",
        "busy thread",
        "no optimizer",
        "inference",
        "ProfilerStep",
    ],
)
def test_steps_and_phases(cpu_job, out, call, phases):
    recording, _ = capture(cpu_job, out, *call)
    assert recording.summary["steps"] == 4
    assert [recording.phases_of(step) for step in recording.steps] == [phases] * 4


@pytest.mark.parametrize(("steps", "accumulate"), [(1, 12), (3, 1)])
def test_the_step_limit_keeps_exactly_whole_steps_of_a_running_job(cpu_job, out, steps, accumulate):
    expected, _ = capture(cpu_job, out, "train", steps + 1, accumulate)
    cpu_job.send("train_for", 3, accumulate)
    with Recorder(cpu_job, out, "--steps", steps) as recorder:
        recording = recorder.wait()
    cpu_job.answer()
    assert recording.summary["steps"] == steps
    per_step = {name: calls // (steps + 1) for name, calls in expected.operator_counts().items()}
    assert recording.operator_counts() == {name: calls * steps for name, calls in per_step.items()}


def test_the_step_limit_counts_the_first_step_of_a_job_that_was_waiting(cpu_job, out):
    with Recorder(cpu_job, out, "--steps", 3) as recorder:
        cpu_job.call("train", 3)
        recording = recorder.wait()
    assert [recording.phases_of(step) for step in recording.steps] == [[*PASS, "optimizer"]] * 3
