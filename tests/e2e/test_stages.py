"""The phases beyond forward and backward, and the steps of unusual optimizers."""

import json

import pytest
from harness import (
    JOB_PYTHON,
    JOBS,
    Job,
    Recorder,
    capture,
    diagnosis_of,
    job_command,
    line_of,
    names_in,
    summary_of,
    vramscope,
)

MIB = 1 << 20


@pytest.fixture(scope="module")
def job():
    with Job(job_command("stage_job.py")) as job:
        yield job
        assert job.finish() == 0


def findings_of(path, kind):
    return [row for row in diagnosis_of(path)["findings"] if row["kind"] == kind]


def count_of(recording, phase):
    return recording.summary["phases"].get(phase, {"count": 0})["count"]


def assert_no_module_exceeds_its_parent(modules):
    for row in modules:
        for key in ("allocated_bytes", "forward_ns", "backward_ns", "recomputed_ns", "recomputed_bytes"):
            assert row["parent"] is None or row[key] <= modules[row["parent"]][key], (row["name"], key)


@pytest.mark.parametrize("reentrant", [False, True])
def test_recomputed_work_is_charged_to_its_own_lines_and_modules(job, out, reentrant):
    recording, _ = capture(job, out, "train_checkpointed", reentrant)
    assert count_of(recording, "recomputation") == 3 * 2
    sites = {row["name"]: row for row in recording.summary["sites"]}
    for mark in ("up", "gelu"):
        assert (
            sites[f"stage_job.py:{line_of('stage_job.py', mark)} Block.forward"]["recomputed_bytes"]
            == 3 * 2 * 8 * MIB
        )
    modules = recording.summary["modules"]
    assert_no_module_exceeds_its_parent(modules)
    named = {row["name"]: row for row in modules}
    assert (named["1.up"]["calls"], named["1.up"]["recomputed_bytes"]) == (3, 3 * 8 * MIB)
    assert named[""]["recomputed_bytes"] == named["0"]["recomputed_bytes"] + named["1"]["recomputed_bytes"]
    assert named["1.drop"]["backward_bytes"] < 4 * MIB
    [peak] = findings_of(out, "peak")
    activations = next(row["bytes"] for row in peak["categories"] if row["name"] == "activation")
    assert activations >= peak["recomputed_bytes"] >= 16 * MIB
    assert "Use activation checkpointing" not in peak["remedy"]


def test_a_shared_module_is_listed_under_what_is_around_all_its_calls(job, out):
    modules = capture(job, out, "train_sharing")[0].summary["modules"]
    assert_no_module_exceeds_its_parent(modules)
    assert modules[next(row for row in modules if row["name"] == "shared")["parent"]]["class"] == "Sharing"


@pytest.mark.parametrize("keeps", ["outputs", "numbers", "graphs"])
def test_an_evaluation_is_no_slow_step_and_leaks_only_if_it_keeps_graphs(job, out, keeps):
    recording, _ = capture(job, out, "train_and_evaluate", keeps)
    assert count_of(recording, "evaluation") == 2
    for number in (5, 10):
        step = recording.summary["step_times"][number]
        assert not step["slow"]
        assert step["lengthened_by"] in ("evaluation", None)
    leaks = findings_of(out, "leak")
    assert len(leaks) == (keeps == "graphs")
    for leak in leaks:
        assert leak["site"]["line"] == line_of("stage_job.py", "evaluate")
        assert "torch.no_grad()" in leak["remedy"]
        assert leak["bytes_per_step"] > 2 * MIB


@pytest.mark.parametrize(
    ("function", "count"),
    [("train_and_evaluate_in_one_line", 2), ("evaluate_between_two_loops", 1), ("train_with_teacher", 0)],
)
def test_an_evaluation_is_what_other_steps_do_not_do(job, out, function, count):
    assert count_of(capture(job, out, function)[0], "evaluation") == count


@pytest.mark.parametrize("every", [1, 5])
def test_saving_is_a_phase_and_trouble_only_if_it_is_frequent(job, out, every):
    recording, _ = capture(job, out, "train_and_save", every)
    assert count_of(recording, "saving") == 12 // every
    assert recording.summary["phases"]["saving"]["total_ns"] > 12 // every * 5e6
    assert not recording.summary["step_times"][5]["slow"]
    assert every == 1 or not findings_of(out, "saving")


@pytest.mark.parametrize("keeps_graphs", [False, True])
def test_a_graph_of_one_block_is_told_from_an_output(job, out, keeps_graphs):
    capture(job, out, "evaluate_small_model", keeps_graphs)
    assert len(findings_of(out, "leak")) == keeps_graphs


def test_what_follows_a_save_is_no_part_of_it(job, out):
    recording, _ = capture(job, out, "save_and_then_wait")
    assert count_of(recording, "saving") == 8
    assert not findings_of(out, "saving")


def test_labels_that_inference_collects_are_no_leak(job, out):
    capture(job, out, "collect_labels")
    assert not findings_of(out, "leak")


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("raise ValueError", 1)])
def test_a_leak_is_no_garbage_or_exception_for_the_way_that_its_job_ends(out, ending, status):
    source = f"""
import torch
def main():
    class Loop:
        pass
    loop = Loop()
    loop.itself, loop.outputs, loop.model = loop, [], torch.nn.Linear(256, 256)
    optimizer = torch.optim.Adam(loop.model.parameters())
    for _ in range(12):
        loop.outputs.append(loop.model(torch.ones(256, 256)).detach())
        loop.model(torch.ones(256)).sum().backward()
        optimizer.step()
    {ending}
main()
"""
    vramscope("record", "-o", out, "--", JOB_PYTHON, "-c", source, status=status)
    [leak], [peak] = findings_of(out, "leak"), findings_of(out, "peak")
    assert leak["owner"].endswith(".outputs[*]")
    assert "clear the container" in leak["remedy"]
    assert not findings_of(out, "garbage")
    assert "parameter" in [row["name"] for row in peak["categories"]]


def test_the_collectors_pauses_are_those_that_the_job_measures(job, out):
    recording, (total, was_left_alone) = capture(job, out, "train_and_collect")
    assert was_left_alone
    assert job.call("callbacks_of_collector") == 0
    assert count_of(recording, "collection") >= 6
    assert recording.summary["phases"]["collection"]["total_ns"] >= total / 2
    [finding] = findings_of(out, "gc_pause")
    assert finding["site"]["line"] == line_of("stage_job.py", "collect")


@pytest.mark.parametrize(("changes_at", "count"), [(5, 1), (1, 0), (99, 0)])
def test_only_a_compilation_after_the_warm_up_is_trouble(job, out, changes_at, count):
    recording, _ = capture(job, out, "train_compiled", changes_at)
    assert count_of(recording, "compilation") >= 1
    assert (recording.summary["steps"], count_of(recording, "backward")) == (8, 8)
    found = findings_of(out, "recompile")
    assert [(row["count"], row["site"]["line"]) for row in found] == [
        (1, line_of("stage_job.py", "train"))
    ] * count
    assert not recording.summary["step_times"][min(changes_at, 7)]["slow"] or changes_at > 7
    files = {row["file"] for row in recording.summary["sites"] if row["allocations"]}
    assert files == {str(JOBS / "stage_job.py")}
    assert not [row for row in recording.summary["modules"] if "_orig_mod" in (row["name"] or "")]


@pytest.mark.parametrize(
    "call",
    [
        ["uneven_optimizers", 12, False],
        ["uneven_optimizers", 12, True],
        *(["fresh_optimizers", 12, count, kept] for count in (1, 2) for kept in (0, 1, 5, 99)),
        ["optimizers_in_turn", 12],
        ["nested_optimizers", 12],
        ["beside_another_backward", 12],
    ],
    ids=str,
)
def test_steps_are_the_same_at_every_level_and_in_a_schedule(job, tmp_path, call):
    for level in ("memory", "operators"):
        recording, _ = capture(job, tmp_path / f"{level}.vrs", *call, options=["--level", level])
        assert recording.summary["steps"] == 12, level
    with Recorder(job, folder := tmp_path / "windows", "--every", 4, "--active", 2) as recorder:
        job.call(*call)
        recorder.stop()
    windows = [name for name in names_in(folder) if name.endswith(".vrs")]
    assert windows == [f"iteration_{done}/rank0.vrs" for done in (12, 4, 8)]
    assert [summary_of(folder / name)["steps"] for name in windows] == [2] * 3


def test_a_folder_gets_its_worst_files_diagnosis_and_all_findings(job, tmp_path):
    capture(job, tmp_path / "rank0.vrs", "train_and_evaluate", "outputs", options=["--level", "memory"])
    capture(job, tmp_path / "rank1.vrs", "train_and_evaluate", "graphs")
    (tmp_path / "notes.txt").write_text("Not a recording.")
    text = vramscope("diagnose", tmp_path).stdout
    assert text.startswith("== rank1.vrs\n1. Evaluation keeps its graphs")
    assert "rank0.vrs: No OOM or leak was found. The recording cannot show lost time." in text
    [leak] = findings_of(tmp_path, "leak")
    assert (leak["rank"], leak["path"]) == (1, str(tmp_path / "rank1.vrs"))

    (tmp_path / "rank2.vrs").write_text("Cut short.")
    done = vramscope("diagnose", tmp_path, "--json", status=1)
    assert "rank2.vrs" in done.stderr
    assert json.loads(done.stdout)["findings"][0] == leak
