"""What a census finds in a job with planted owners. These run on every version of PyTorch and Python."""

import collections
import os

import pytest
from harness import PATIENCE, Recorder, census_of, diagnosis_of, summary_of

KIB = 1 << 10
SEEDS = int(os.environ.get("VRAMSCOPE_SEEDS", "4"))
CENSUSES = int(os.environ.get("VRAMSCOPE_CENSUSES", "4"))
# Each path's size in KiB, and its kind.
PLANTED = {
    "plain": (1, "python"),
    "trainer.callbacks[2].history['probs'][*]": (4, "python"),
    "trainer.callbacks[2].history['ids']": (3, "python"),
    "slotted.tensor": (4, "python"),
    "by_number[-7]": (5, "python"),
    "by_text[*]": (6, "python"),
    "closure → closure captured": (7, "python"),
    "generator → produce() local batch": (8, "python"),
    "Settings.table": (9, "python"),
    "cached[10]": (10, "python"),
    "partial.args[0]": (11, "python"),
    "recent[*]": (12, "python"),
    "table[*]": (13, "python"),
    "nosy['key']": (14, "python"),
    "array": (15, "python"),
    "sys.last_traceback → fail() local big": (16, "traceback"),
    "wait_with() local waiting": (17, "python"),
    "first_row": (18, "python"),
    "with_gradient.grad": (19, "gradient"),
    "wrapper._local": (20, "python"),
    "loss → autograd graph": (21, "autograd"),
    "indexed → autograd graph": (22, "autograd"),
    "custom → autograd graph": (23 + 24, "autograd"),
    "packed → autograd graph": (25, "autograd"),
    "checkpointed → autograd graph": (26 + 4, "autograd"),  # With the state of the random generator.
    "storage": (27, "python"),
    "annotated.note": (28, "python"),
    "node → autograd graph": (29, "autograd"),
    "twice[*]": (30, "python"),
    "both": (31, "python"),
    "markup['<img src=x onerror=alert(1)>\x1b[2J']": (32, "python"),
    "sparse": (33, "python"),
    "borrowed": (34, "python"),
    "(garbage) Record.tensor": (35, "garbage"),
    "objects[*]['obs']": (38, "python"),
    "changed → autograd graph": (39, "autograd"),
    "namespace.field": (40, "python"),
    "wait_with() local untracked['array']": (42, "python"),
    "best.values": (43, "python"),
    "best.indices": (2 * 43, "python"),
    "results[*]['logits']": (44, "python"),
    "pair[1][1]": (45, "python"),
    "replay[*].state": (46, "python"),
    "per_thread.buffer": (47, "python"),
    "doubled[0]": (48, "python"),
    "chain.value": (1, "python"),
    "chain.next.value": (1, "python"),
    "chain.next.next….value": (98, "python"),
}


@pytest.fixture
def job(owners_job):
    owners_job.call("reset")
    return owners_job


def test_every_way_to_hold_a_tensor_reads_like_python_and_runs_none_of_the_jobs_code(job, out):
    job.call("plant_traceback")
    job.call("plant_paths")
    diagnosis = census_of(job, out)
    assert not any("census" in warning for warning in diagnosis["warnings"])
    rows = {row["path"]: row for row in diagnosis["owners"] if row["bytes"] >= KIB}
    assert {path: (row["bytes"] // KIB, row["kind"]) for path, row in rows.items()} == PLANTED
    assert job.call("what_was_disturbed") == {}

    assert (rows["table[*]"]["tensors"], rows["table[*]"]["shapes"]) == (13, "13 × f32[256]")
    assert (rows["first_row"]["viewed_bytes"], rows["first_row"]["shapes"]) == (32, "f32[8]")
    assert (rows["both"]["freed_bytes"], rows["both"]["also_held_by"]) == (0, ["also[0][0]"])
    assert rows["twice[*]"]["freed_bytes"] == 30 * KIB
    assert rows["sys.last_traceback → fail() local big"]["freed_bytes"] == 16 * KIB
    assert rows["recent[*]"]["bound"] == 5
    assert rows["borrowed"]["device"] == "cpu/borrowed"


def test_a_census_says_when_the_data_that_it_skipped_may_hide_an_owner(job, out):
    job.call("plant_behind_data")
    diagnosis = census_of(job, out)
    assert [(row["path"], row["bytes"]) for row in diagnosis["owners"]] == [("(native code)", 49 * KIB)]
    assert any("seemed to be plain data" in warning for warning in diagnosis["warnings"])


def test_a_late_attach_counts_gradients_and_saved_activations_and_its_rows_add_up(job, out):
    with Recorder(job, out.with_name("early.vrs"), "--no-census") as recorder:
        job.call("plant_training")
        early = recorder.detach()
    allocated = early.memory["cpu"][-1]["totals"][0]
    kinds = collections.Counter()
    for row in census_of(job, out)["owners"]:
        kinds[row["kind"]] += row["bytes"]
    assert kinds.total() == allocated == summary_of(out)["memory"]["cpu"]["peak_allocated"]
    weights = 4 * (2 * 64 * 256 + 3 * 256 + 64)
    assert kinds["parameter"] == kinds["gradient"] == weights
    assert kinds["optimizer"] == 2 * weights + 6 * 4
    assert kinds["buffer"] == 2 * KIB + 8
    assert kinds["autograd"] > 2 * 512 * KIB
    assert kinds["native"] == 0


def test_a_tensor_that_python_could_not_see_at_the_attach_gets_its_owner_later(job, out):
    job.call("hide_in_native_code")
    with Recorder(job, out) as recorder:
        job.call("plant_training")
        job.call("reveal")
        recorder.stop()
    assert ("revealed", 41 * KIB) in [(row["path"], row["bytes"]) for row in diagnosis_of(out)["owners"]]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_an_owners_bytes_are_what_deleting_it_frees(job, out, seed):
    job.call("plant_at_random", seed)
    rows = census_of(job, out)["owners"]
    assert all(row["path"].startswith("root") for row in rows)
    claimed, is_shared = collections.Counter(), collections.Counter()
    for row in rows:
        claimed[row["path"]] += row["freed_bytes"]
        is_shared[row["path"]] |= bool(row["also_held_by"])
        assert row["also_held_by"] or row["freed_bytes"] >= row["bytes"]
    paths = [path for path in claimed if "…" not in path]
    assert len(paths) > 20
    for path, freed in zip(paths, job.call("bytes_freed_by", paths), strict=True):
        # Deleting by a pattern also deletes what it matches of other rows: shared tensors, aliased
        # containers, and the gradients and graphs of tensors that are kept elsewhere.
        may_match_more = "*" in path and (seed % 2 or is_shared[path] or path.endswith((".grad", "graph")))
        assert freed >= claimed[path] if may_match_more else freed == claimed[path], path


def test_an_oom_has_a_census_from_before_its_exception_unwound(job, out):
    with Recorder(job, out, "--level", "memory") as recorder:
        job.call("run_out_of_memory")
        recorder.stop()
    diagnosis = diagnosis_of(out)
    assert [census["reason"] for census in diagnosis["censuses"]] == ["oom"]
    assert [(row["path"], row["bytes"]) for row in diagnosis["owners"]] == [
        ("run_out_of_memory() local working", 36 * KIB)
    ]


def test_censuses_of_threads_that_train_change_no_loss(job, out):
    job.call("start_threads")
    diagnoses = [census_of(job, out) for _ in range(CENSUSES)]
    job.send("threads_had_the_same_losses_undisturbed")
    assert job.answer(PATIENCE + 3 * CENSUSES)  # It trains for as many steps again.
    wholes = [census["whole"] for diagnosis in diagnoses for census in diagnosis.get("censuses", [])]
    assert set(wholes) == {True}
    for diagnosis in diagnoses:  # An emulated processor can run out of time.
        assert "censuses" in diagnosis or "the GIL, for long enough" in str(diagnosis["warnings"]), diagnosis[
            "warnings"
        ]
