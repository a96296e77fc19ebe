"""Shapes, FLOPs and what slows a step, in real jobs."""

import json

import pytest
from harness import Job, capture, job_command, summary_of, vramscope

FULL = ("--level", "full")


@pytest.fixture(scope="module")
def job():
    with Job(job_command("time_job.py")) as child:
        child.call("train", 1)
        yield child
        assert child.finish() == 0


def findings_of(path):
    return {row["kind"]: row for row in json.loads(vramscope("diagnose", path, "--json").stdout)["findings"]}


def with_rates(path, rates, tmp_path):
    (tmp_path / "rates.json").write_text(json.dumps(rates))
    return json.loads(vramscope("summary", path, "--json", "--peak-rates", tmp_path / "rates.json").stdout)[
        "utilisation"
    ]


@pytest.mark.parametrize("variant", ["plain", "autocast", "recompute"])
def test_flops_agree_with_the_flop_counter_live_and_in_a_trace(job, out, tmp_path, variant):
    expected = job.call("flops_of_a_step", variant) / 1e12
    live, _ = capture(job, out, "train", 4, variant, options=FULL)
    job.call("trace_training", str(tmp_path / "trace.json"), 3, variant)
    vramscope("convert", out, "-o", tmp_path / "exported.json")
    for summary in (
        live.summary,
        summary_of(tmp_path / "trace.json"),
        summary_of(tmp_path / "exported.json"),
    ):
        use = summary["utilisation"]
        assert use["tflop_per_step"] == pytest.approx(expected, rel=1e-6)
        assert (use["hfu"], use["mfu"], use["is_lower_bound"]) == (None, None, False)

    # Only the type that really ran has a rate.
    use = with_rates(out, {"cpu": {"bf16" if variant == "autocast" else "fp32": 2}}, tmp_path)
    assert use["hfu"] == pytest.approx(use["tflops"] / 2)
    if variant == "recompute":
        assert 0.7 * use["hfu"] < use["mfu"] < 0.95 * use["hfu"]
    else:
        assert use["mfu"] == pytest.approx(use["hfu"], rel=0.02)


@pytest.mark.parametrize("kind", ["flash", "efficient", "cudnn", "flash_raw", "efficient_raw"])
def test_the_attention_operators_of_a_gpu(job, tmp_path, kind):
    def counts(causal, queries, keys):
        expected = job.call("trace_attention", str(tmp_path / "trace.json"), kind, causal, queries, keys)
        use = summary_of(tmp_path / "trace.json")["utilisation"]
        assert use["unmasked_tflop_per_step"] * 1e12 == pytest.approx(expected)
        return use["tflop_per_step"] * 1e12 / expected

    assert counts(False, 128, 256) == pytest.approx(1)
    assert counts(True, 256, 256) == pytest.approx(257 / 512)
    # FlashAttention itself lets the last query see every key.
    assert counts(True, 1, 4096) == pytest.approx(1 if kind == "flash_raw" else 1 / 4096)


def test_shapes_are_recorded_only_at_the_full_level_and_as_the_profiler_has_them(job, out, tmp_path):
    def shapes(summary):
        return {
            (row["name"], row["inputs"]): row["calls"]
            for row in summary["operator_shapes"]
            if row["name"] in ("aten::addmm", "aten::mm", "aten::convolution", "aten::convolution_backward")
        }

    plain, expected = capture(job, out, "train", 2)
    assert plain.summary["operator_shapes"] == []
    assert "--level full" in plain.summary["utilisation"]["notes"][0]
    full, losses = capture(job, out, "train", 2, options=FULL)
    assert losses == expected == job.call("train", 2)
    job.call("trace_training", str(tmp_path / "trace.json"), 2, "plain")
    assert shapes(full.summary) == shapes(summary_of(tmp_path / "trace.json"))
    assert (
        shapes(full.summary)[
            "aten::convolution", "f32[2,3,32,32], f32[8,3,5,5], f32[8], [2,2], [1,1], [1,1], False, [0,0], 1"
        ]
        == 2
    )
    vramscope("convert", out, "-o", tmp_path / "shapes.csv", "--by-shape")
    assert '"aten::addmm(f32[10], f32[' in (tmp_path / "shapes.csv").read_text()


def test_tensors_without_a_plain_shape_do_no_harm(job, out):
    expected = job.call("odd_tensors")
    recording, results = capture(job, out, "odd_tensors", options=FULL)
    assert results == expected
    assert recording.summary["dropped_events"] == 0
    assert any(row["inputs"] == "f32[3,3], f32[3,5]" for row in recording.summary["operator_shapes"])


def test_symbolic_sizes_stay_symbolic(job, out):
    _, results = capture(job, out, "dynamic_shapes", options=FULL)
    assert results == [1, 6]


def test_a_product_under_vmap_counts_for_the_whole_batch(job, out):
    recording, _ = capture(job, out, "mapped_product", options=FULL)
    assert recording.summary["utilisation"]["tflop_per_step"] * 1e12 == pytest.approx(5 * 2 * 8 * 16 * 32)


def test_the_gate_names_a_loader_that_got_slower(job, out, tmp_path):
    capture(job, tmp_path / "before.vrs", "load_and_train", 0)
    capture(job, out, "load_and_train", 0.05)
    error = vramscope("diff", tmp_path / "before.vrs", out, "--fail-above", 50, status=3).stderr
    assert "What grew most: waiting for data" in error


@pytest.mark.parametrize(
    ("text", "words"),
    [("[]", "not a JSON object"), ('{"A": {"fp12": 1}}', "fp12"), ('{"A": {"fp16": 0}}', "positive")],
)
def test_a_bad_file_of_peak_rates_is_refused(tmp_path, text, words):
    (tmp_path / "rates.json").write_text(text)
    error = vramscope("summary", tmp_path, "--peak-rates", tmp_path / "rates.json", status=1).stderr
    assert "rates.json" in error
    assert words in error


def test_a_slow_data_loader_is_named_and_a_quick_one_is_not(job, out):
    slow, _ = capture(job, out, "load_and_train", 0.05)
    finding = findings_of(out)["data_wait"]
    assert "time_job.py" in finding["message"] + " ".join(finding["details"])
    assert all(step["data_wait_ns"] >= 50e6 for step in slow.summary["step_times"][1:])
    capture(job, out, "load_and_train", 0)
    assert "data_wait" not in findings_of(out)


def test_a_slow_step_stands_out(job, out):
    recording, _ = capture(job, out, "load_and_train", 0, 7)
    assert recording.summary["step_times"][6]["slow"]
    assert "tep 7" in findings_of(out)["slow_steps"]["message"]


def test_totals_include_what_an_operator_calls(job, out):
    recording, _ = capture(job, out, "train", 3)
    [row] = [row for row in recording.summary["operators"] if row["name"] == "aten::conv2d"]
    times = sorted(call["end"] - call["start"] for call in recording.named("aten::conv2d"))
    assert row["total_cpu_ns"] == sum(times) > row["self_cpu_ns"]
    assert row["cpu_time"] == {"mean_ns": sum(times) // 9, "median_ns": times[4], "max_ns": times[8]}
    modules = recording.summary["modules"]
    [layer] = [module for module in modules if module["class"] == "ConvTranspose2d"]
    assert modules[layer["parent"]]["class"] == "Sequential"
    assert layer["forward_bytes"] + layer["backward_bytes"] == layer["allocated_bytes"]
    assert min(layer["forward_bytes"], layer["backward_bytes"]) > 0
