"""Plans against really making the change, on the stand-in. tests/benchmark/planner.py has many more cases."""

import json
import os
import re
import subprocess
import sys

import pytest
from harness import BUILD, JOBS, ROOT, diagnosis_of, vramscope
from planning import BOUNDS, Comparison, changes_of, open_lab, plan

MODEL = "transformer"
LAYERS = ["blocks.*"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("plans")) as opened:
        yield opened


def check(bound, predicted, real):
    assert real["fits"]
    assert Comparison(predicted, real).holds(BOUNDS[bound]), (predicted | {"curve": None}, real)


def refusal(*arguments, status=1):
    return vramscope("plan", *arguments, status=status).stderr


def finding_of(path, kind):
    [found] = [row for row in diagnosis_of(path)["findings"] if row["kind"] == kind]
    return found


def test_no_change_gives_the_recorded_peaks(lab):
    predicted, real = plan(lab.record(MODEL, 4, "full")), lab.run(MODEL, 4)
    assert {key: predicted[key] for key in real} == real
    assert predicted["estimate"] is False
    curve = predicted["curve"]
    assert max(curve["allocated"]) == max(curve["recorded_allocated"]) == real["peak_allocated"]


@pytest.mark.parametrize("level", ["operators", "snapshot"])
def test_a_batch_from_two_runs(lab, level):
    files = [lab.record(MODEL, batch, level) for batch in (2, 1)]
    check("two runs", plan(*files, "--batch", "2,1:16"), lab.run(MODEL, 16))


def test_steps_of_two_lengths_serve_as_two_runs(lab):
    path = lab.record(MODEL, 4, lengths=[48, 96, 48])
    check("one run", plan(path, "--sequence", "48,96:256"), lab.run(MODEL, 4, sequence=256))
    assert "have 2 sizes" in refusal(path, "--sequence", "16,48,96:256")


@pytest.mark.parametrize(("batch", "sequence"), [(32, 64), (4, 256), (9, 100)])
def test_one_run_tells_its_sizes_from_equal_dimensions(lab, batch, sequence):
    predicted = plan(lab.record(MODEL, 4, "full"), "--batch", f"4:{batch}", "--sequence", f"64:{sequence}")
    check("one run", predicted, lab.run(MODEL, batch, sequence=sequence))


@pytest.mark.parametrize(
    ("bound", "flags", "changes"),
    [
        ("edit", ["--checkpoint", "blocks.*"], {"checkpoint": LAYERS}),
        ("edit", ["--checkpoint", "blocks.[02].mlp"], {"checkpoint": ["blocks.[02].mlp"]}),
        ("edit", ["--optimizer", "SGD"], {"optimizer": "sgd"}),
        ("edit", ["--optimizer", "adamw_fused"], {"optimizer": "fused"}),
        ("edit", ["--drop-unread"], {"drop": True}),
        ("model", ["--precision", "bf16"], {"precision": "bf16"}),
        (
            "model",
            ["--precision", "bf16", "--checkpoint", "Block", "--alloc-conf", "expandable_segments:True"],
            {"precision": "bf16", "checkpoint": LAYERS, "settings": "expandable_segments:True"},
        ),
    ],
)
def test_a_change_at_another_batch(lab, bound, flags, changes):
    check(bound, plan(lab.record(MODEL, 4, "full"), "--batch", "4:32", *flags), lab.run(MODEL, 32, **changes))


def test_a_convolutional_network(lab):
    predicted = plan(lab.record("convnet", 4, "full"), "--batch", "4:32", "--checkpoint", "[0-2]")
    check("edit", predicted, lab.run("convnet", 32, checkpoint=["[0-2]"]))


def test_a_recurrent_network_scales_with_its_batch_but_not_its_sequence(lab):
    path = lab.record("recurrent", 6, "full")
    check("one run", plan(path, "--batch", "6:48"), lab.run("recurrent", 48))
    check("model", plan(path, "--precision", "bf16"), lab.run("recurrent", 6, precision="bf16"))
    assert "token by token" in refusal(path, "--sequence", "64:128")
    assert "token by token" in refusal(
        path, lab.record("recurrent", 6, sequence=32), "--sequence", "64,32:128"
    )


def test_a_batch_that_is_picked_from_a_dataset_on_the_device(lab):
    predicted = plan(lab.record(MODEL, 6, "full", dataset=500), "--batch", "6:48")
    check("one run", predicted, lab.run(MODEL, 48, dataset=500))


def test_a_gradient_penalty(lab):
    predicted = plan(lab.record("penalised", 6, "full"), "--batch", "6:48")
    check("one run", predicted, lab.run("penalised", 48))


def test_checkpointing_without_data_flow_or_modules(lab):
    real = lab.run(MODEL, 32, checkpoint=LAYERS)
    check("edit", plan(lab.record(MODEL, 32), "--checkpoint", "blocks.*"), real)
    snapshot = lab.record(MODEL, 32, "snapshot")
    name = re.search(r"such as (plan_models.py:\d+)#0", refusal(snapshot, "--checkpoint", "blocks.*"))[1]
    check("edit", plan(snapshot, "--checkpoint", name), real)


def test_sharding_against_fsdp_on_gloo(lab):
    predicted = plan(lab.record_on_gloo(MODEL, 2, 1), "--shard", 2)
    check("model", predicted, lab.sharded(MODEL, 2, 2, LAYERS))


def test_the_largest_batch_fits_and_is_near_the_real_one(lab):
    path = lab.record(MODEL, 4, "full")
    batch = plan(path, "--batch", "4:max")["max_batch"]
    assert lab.run(MODEL, batch)["fits"]
    assert not lab.run(MODEL, batch * 115 // 100)["fits"]
    assert [plan(path, "--batch", f"4:{size}")["fits"] for size in (batch + 1, 2 * batch)] == [None, False]
    assert plan(path, "--batch", "4:max", "--capacity", "150MiB")["max_batch"] == 0


@pytest.mark.parametrize(("batch", "level"), [(320, "full"), (320, "snapshot"), (190, "operators")])
def test_each_way_out_of_a_failed_first_step_works(lab, batch, level):
    path = lab.record(MODEL, batch, level)
    answer = plan(path)
    assert (answer["fits"], answer["estimate"]) == (False, True)
    assert "estimate" in answer["notes"][0]
    assert {"checkpointing" in row["change"] for row in answer["options"]} == {True, False}
    for option in answer["options"]:
        changes = {"batch": batch // option["batch_parts"]} | changes_of(option)
        changes["checkpoint"] = ["blocks." + re.split("[#.]", name)[-1] for name in option["checkpointed"]]
        real = lab.run(MODEL, **changes)
        assert real["fits"], option
        assert -0.05 < Comparison(option, real).error() < 0.25
        assert option["saved_bytes"] > 0
    remedy = finding_of(path, "oom")["remedy"]
    assert answer["options"][0]["change"] in remedy
    assert "expandable_segments" not in remedy


def test_the_fewest_layers_are_checkpointed(lab):
    path = lab.record(MODEL, 32)
    [option] = [row for row in plan(path, "--capacity", "480MiB")["options"] if row["checkpointed"]]
    assert 1 < len(option["checkpointed"]) < 6
    assert 0 < option["extra_time"] < 1
    assert plan(path, *option["flags"])["fits"]
    fewer = [word for name in option["checkpointed"][:-1] for word in ("--checkpoint", name)]
    assert not plan(path, "--capacity", "480MiB", *fewer)["fits"]


def test_a_longer_sample_that_fails_follows_the_step_before(lab):
    predicted = plan(lab.record(MODEL, 32, lengths=[64, 64, 400]), "--checkpoint", "blocks.*")
    assert predicted["estimate"]
    assert "the step before" in predicted["notes"][0]
    assert (
        abs(Comparison(predicted, lab.run(MODEL, 32, checkpoint=LAYERS, lengths=[64, 64, 400])).error())
        < 0.05
    )


@pytest.mark.parametrize("level", ["operators", "snapshot"])
def test_the_input_of_a_failed_step_is_not_enlarged_again(lab, level):
    lengths = [8, 8, 512]
    predicted = plan(lab.record("encoder", 32, level, lengths=lengths), "--capacity", "8GiB")
    assert "the step before" in predicted["notes"][0]
    # The whole batch does not fit on the stand-in, and its peak lies on the line through two that do.
    small, large = (lab.run("encoder", batch, lengths=lengths) for batch in (4, 8))
    assert large["fits"]
    expected = small["peak_allocated"] + 7 * (large["peak_allocated"] - small["peak_allocated"])
    assert predicted["peak_allocated"] == pytest.approx(expected, rel=0.05)
    assert predicted["curve"]["allocated"][-1] < expected / 4


def test_a_job_that_leaks_is_promised_no_fit_after_an_oom_of_another_cause(lab):
    path = lab.record(MODEL, 32, lengths=[64] * 10 + [400], leak=2 << 20)
    oom = finding_of(path, "oom")
    assert oom["cause"] == "fragmentation"
    assert finding_of(path, "leak")["owner"].endswith("leaked[*]")
    assert plan(path)["options"] == []
    assert "would fit" not in oom["remedy"]


def test_no_finding_offers_a_setting_that_saves_only_the_request_that_failed(lab):
    changes = {"lengths": [64] * 10 + [400], "leak": 2 << 20}
    path = lab.record(MODEL, 32, **changes)
    assert not lab.run(MODEL, 32, settings="expandable_segments:True", **changes)["fits"]
    assert "Lower the peak first" in finding_of(path, "retries")["remedy"]
    assert not any(row["alloc_conf"] for row in diagnosis_of(path)["findings"])
    assert "the rest of its step may still fail" in vramscope("whatif", path).stdout


def test_what_is_held_too_long_is_named_with_its_line_and_the_new_peak(lab):
    path = lab.record(MODEL, 32, "full")
    held = finding_of(path, "held_too_long")
    source = (JOBS / "plan_job.py").read_text().splitlines()
    assert held["owner"].endswith(" output")
    assert source[held["drop_after_line"] - 1].endswith("# line: forward")
    assert held["held_bytes"] == 32 * 64 * 4000 * 4
    assert held["peak_allocated"] == pytest.approx(lab.run(MODEL, 32, drop=True)["peak_allocated"], rel=0.01)
    assert not held["trouble"]
    assert "(blocks.*) would bring the peak to" in finding_of(path, "peak")["remedy"]
    kinds = [row["kind"] for row in diagnosis_of(lab.record(MODEL, 32, "full", drop=True))["findings"]]
    assert "held_too_long" not in kinds


def test_what_is_not_enough_is_refused_with_what_to_record(lab):
    full, plain, other = lab.record(MODEL, 4, "full"), lab.record(MODEL, 2), lab.record(MODEL, 1)
    assert "--level full, or record a second run" in refusal(plain, "--batch", "2:8")
    assert "--level full" in refusal(plain, "--precision", "bf16")
    assert "dimension of 7. The model's input is i64[4,64]" in refusal(full, "--batch", "7:8")
    assert "batch size of 1 cannot be told" in refusal(lab.record(MODEL, 1, "full"), "--batch", "1:8")
    assert "cannot be told from another" in refusal(lab.record(MODEL, 64, "full"), "--batch", "64:128")
    assert "in 16 bits" in refusal(lab.record(MODEL, 4, "full", precision="bf16"), "--precision", "bf16")
    assert "order of the" in refusal(plain, other, "--batch", "3,2:8")
    assert "order of the" in refusal(plain, other, "--batch", "1,2:8")
    assert "one job" in refusal(plain, lab.record("convnet", 4, "full"), "--batch", "2,4:8")
    assert "blocks.0, blocks.1" in refusal(plain, "--checkpoint", "layers.*")
    assert "--capacity" in refusal(
        *(lab.record(MODEL, size, "snapshot") for size in (1, 2)), "--batch", "1,2:max"
    )
    assert "There are 2 files" in refusal(plain, other)
    assert "single blocks" in refusal(ROOT / "tests/fuzz/seeds/csv/graph.csv")


@pytest.mark.parametrize(
    "words",
    [
        "--batch 0:4",
        "--batch 4:many",
        "--batch :4",
        "--optimizer lion",
        "--precision fp8",
        "--shard 0",
        "--capacity 80",
    ],
)
def test_a_wrong_option_is_named(words):
    assert words.split()[0] in refusal(ROOT / "tests/fixtures/v1.0.vrs", *words.split(), status=2)


def test_the_python_package(lab):
    files = [str(lab.record(MODEL, batch)) for batch in (1, 2)]
    source = """if True:
        import json, sys, vramscope
        plan = vramscope.plan(*sys.argv[1:], batch=((1, 2), "max"), checkpoint="blocks.*", capacity="1GiB")
        print(json.dumps([plan.memory[plan.device], plan.max_batch, repr(plan)]))
        try:
            vramscope.plan(sys.argv[1], precision="bf16")
        except vramscope.Error as error:
            print(error)"""
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    first, second = subprocess.check_output(
        [sys.executable, "-c", source, *files], env=env, text=True
    ).splitlines()
    answer, batch, text = json.loads(first)
    assert answer == plan(*files, "--batch", "1,2:max", "--checkpoint", "blocks.*", "--capacity", "1GiB")
    assert f"a batch of {batch}" in text
    assert "--level full" in second
