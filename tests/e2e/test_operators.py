"""Operators, CPU memory, stacks and modules, against what PyTorch itself says."""

from harness import Job, Recorder, capture, job_command


def test_operators_and_allocations_equal_the_profilers(out):
    # Twin jobs, so that neither profiler sees the other.
    with Job(job_command("cpu_job.py")) as job, Job(job_command("cpu_job.py")) as twin:
        recording, _ = capture(job, out, "train", 3)
        expected = twin.call("profiled_training", 3)
    assert len(expected["bytes"]) > 1000
    assert recording.operator_counts() == expected["operators"]
    assert recording.summary["operator_calls"] == sum(expected["operators"].values())
    changes = recording.events("cpu", "alloc", "free")
    assert [event["size"] * (1 if event["action"] == "alloc" else -1) for event in changes] == expected[
        "bytes"
    ]
    allocated = sum(size for size in expected["bytes"] if size > 0)
    assert sum(event["size"] for event in changes if event["action"] == "alloc") == allocated
    assert recording.summary["dropped_events"] == 0


def test_an_allocation_has_the_stack_that_python_gives(cpu_job, out):
    recording, frames = capture(cpu_job, out, "hold", 777_001)
    [event] = [event for event in recording.events("cpu", "alloc") if event["size"] == 777_001]
    assert recording.stack(event) == frames
    assert frames[0][1] == "größe"
    assert recording.operators_around(event) == ["aten::empty"]
    [holding] = recording.named("holding")
    assert holding["kind"] == "range"
    assert holding["start"] < event["time"] < holding["end"]
    [row] = [row for row in recording.summary["operators"] if row["name"] == "aten::empty"]
    assert row["allocated_bytes"] == row["kept_bytes"] == 777_001


def test_a_stack_is_right_whatever_came_before_it(cpu_job, out):
    recording, expected = capture(cpu_job, out, "wander", 70_000, 600)
    events = [event for event in recording.events("cpu", "alloc") if event["size"] >= 70_000]
    assert [event["size"] - 70_000 for event in events] == list(range(len(expected)))
    assert max(map(len, expected)) == 512
    for event, frames in zip(events, expected, strict=True):
        assert recording.stack(event) == frames


def test_a_tensor_older_than_the_capture_is_counted_and_its_free_is_seen(cpu_job, out):
    cpu_job.call("hold", 5_000_003)
    recording, _ = capture(cpu_job, out, "let_go")
    [free] = [event for event in recording.events("cpu", "free") if event["size"] == 5_000_003]
    assert recording.stack(free)[0][1] == "let_go"
    memory = recording.summary["memory"]["cpu"]
    assert memory["peak_allocated"] - memory["final_allocated"] >= 5_000_003
    assert recording.warns("estimate")


def test_what_the_job_has_frozen_is_counted_and_named(cpu_job, out):
    cpu_job.call("hold", 50_000_003)
    cpu_job.call("set_frozen", True)
    recording, _ = capture(cpu_job, out, "train", 2)
    cpu_job.call("set_frozen", False)
    cpu_job.call("let_go")
    assert recording.summary["memory"]["cpu"]["final_allocated"] >= 50_000_003
    assert "layers.1.linear2" in [row["name"] for row in recording.summary["modules"]]


def test_modules_are_named_as_named_modules_does(cpu_job, out):
    recording, _ = capture(cpu_job, out, "train", 2)
    rows = {row["name"]: row for row in recording.summary["modules"] if row["root_class"] == "Net"}
    # A ModuleList is never called, and attention uses its output projection's weights directly.
    expected = [path for path in cpu_job.call("module_paths") if path != "layers" and "out_proj" not in path]
    assert sorted(rows) == sorted(expected)
    assert {row["calls"] for row in rows.values()} == {2}
    assert (
        rows[""]["forward_ns"] > rows["layers.0"]["forward_ns"] > rows["layers.0.linear1"]["forward_ns"] > 0
    )
    assert rows[""]["allocated_bytes"] > rows["layers.0"]["allocated_bytes"] > 0


def test_backward_is_charged_to_the_forward_module(cpu_job, out):
    recording, _ = capture(cpu_job, out, "train", 1)
    nodes = [row for row in recording.slices if row["kind"] == "node" and "AccumulateGrad" not in row["name"]]
    assert all(node["forward"] is not None for node in nodes)
    assert all(node["module"] == recording.slices[node["forward"]]["module"] for node in nodes)
    products = recording.named("AddmmBackward0")
    assert {recording.slices[node["forward"]]["name"] for node in products} == {"aten::addmm"}
    assert [node["module"] for node in products][:3] == ["head", "layers.1.linear2", "layers.1.linear1"]
    assert next(row for row in recording.named("aten::mm") if row["forward"] is not None)["module"] == "head"


def test_checkpointed_modules_run_forward_again_inside_backward(cpu_job, out):
    recording, _ = capture(cpu_job, out, "train_checkpointed", 3)
    assert [row["module"] for row in recording.named("aten::relu")] == ["1"] * 6
    assert [recording.phases_of(step) for step in recording.steps] == [
        ["forward", "backward", "optimizer"]
    ] * 3


def test_a_thread_older_than_the_capture_is_seen(cpu_job, out):
    recording, thread = capture(cpu_job, out, "run_old_thread")
    [flip] = recording.named("aten::flip")
    assert flip["thread"] == thread != cpu_job.pid
    assert recording.stack(flip)[0][1] == "old_thread"


def test_running_out_of_cpu_memory_is_counted_and_still_raises(cpu_job, out):
    recording, outcome = capture(cpu_job, out, "ask_too_much")
    assert outcome == "raised"
    assert [event["size"] for event in recording.events("cpu", "oom")] == [1 << 49]
    assert recording.summary["memory"]["cpu"]["ooms"] == 1


def test_forked_workers_stay_out_of_the_recording(cpu_job, out):
    recording, total = capture(cpu_job, out, "load_with_workers")
    assert total == sum(range(8))
    assert "aten::item" in recording.operator_counts()
    assert "aten::cumsum" not in recording.operator_counts()


def test_memory_level_has_curves_and_steps_but_no_operators(cpu_job, out):
    with Recorder(cpu_job, out, "--level", "memory") as recorder:
        cpu_job.call("train", 4)
        recording = recorder.detach()
    assert recording.summary["steps"] == 4
    assert recording.summary["operator_calls"] is None
    assert len(recording.events("cpu", "alloc")) > 1000
    assert recording.warns("--level memory")
