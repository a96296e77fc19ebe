"""The Python package, inside real jobs."""

import collections
import csv
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    GLOO,
    JOB_PYTHON,
    JOBS,
    PATIENCE,
    QUICK_START,
    ROOT,
    Job,
    Recorder,
    Recording,
    deny_ptrace,
    diagnosis_of,
    job_command,
    names_in,
    steps_in,
    summary_of,
    torchrun,
)
from stored import stored

MIB = 1 << 20
PACKAGE = {"PYTHONPATH": f"{BUILD}/python:{QUICK_START}"}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    home = str(tmp_path_factory.mktemp("home"))
    wandb = {
        "WANDB_MODE": "offline",
        "WANDB_BASE_URL": "http://127.0.0.1:9",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_SILENT": "true",
        "WANDB_CONSOLE": "off",
        "WANDB_X_DISABLE_STATS": "true",
        "WANDB_X_DISABLE_META": "true",
        **dict.fromkeys(["WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "MPLCONFIGDIR"], home),
    }
    with Job(job_command("api_job.py"), PACKAGE | wandb) as child:
        yield child
        assert child.finish() == 0


def run(command, env=None):
    env = os.environ | PACKAGE | (env or {})
    return subprocess.check_output(list(map(str, command)), env=env, text=True, timeout=PATIENCE)


@pytest.mark.parametrize(
    ("options", "event", "expected"),
    [
        ({}, None, {"rank0.vrs": list(range(7))}),
        ({"every": 3, "active": 2}, None, {"iteration_3/rank0.vrs": [1, 2], "iteration_6/rank0.vrs": [4, 5]}),
        ({"every": 10, "first_step": 9, "ranks": [0]}, None, {"iteration_10/rank0.vrs": [9]}),
        ({"every": 5, "count_optimizer_steps": True}, None, {"iteration_5/rank0.vrs": [4]}),
        ({"on_demand": True, "active": 2}, "trigger", {"iteration_5/rank0.vrs": [3, 4]}),
        ({"keep_steps": 2}, None, {}),
        ({"every": 1, "enabled": False}, None, {}),
        ({"every": 6}, "kill the recorder", {}),
    ],
    ids=str,
)
def test_profile_writes_its_windows_and_changes_no_loss(job, tmp_path, options, event, expected):
    result = job.call("profiled", str(tmp_path), 7, options, event, 2)
    assert result["losses"] == job.call("reference", 7)
    assert steps_in(tmp_path) == expected
    assert sorted(result["paths"]) == [str(tmp_path / name) for name in expected]
    assert all(summary_of(tmp_path / name)["steps"] == len(steps) for name, steps in expected.items())


def test_a_rank_that_the_job_learns_after_its_start_names_the_file(job, tmp_path):
    job.call("profiled_as_rank", 3, str(tmp_path / "new"), 2, {"ranks": 3})
    assert steps_in(tmp_path) == {"new/rank3.vrs": [0, 1]}


def test_a_signal_to_the_job_starts_a_window(job, tmp_path):
    job.call("profiled", str(tmp_path), 20, {"trigger_signal": 12}, "signal", 2)
    [[step]] = steps_in(tmp_path).values()
    assert step >= 3


def test_an_exception_leaves_the_last_steps_and_goes_on_its_way(job, tmp_path):
    result = job.call("profiled", str(tmp_path), 9, {"keep_steps": 2, "also": ["snapshot"]}, "raise", 5)
    assert result["error"] == "KeyError"
    assert steps_in(tmp_path) == {"iteration_5_exit/rank0.vrs": [3, 4, 5]}
    assert "iteration_5_exit/rank0_memory_snapshot.pickle" in names_in(tmp_path)


@pytest.mark.parametrize(
    ("folder", "options", "error", "words"),
    [
        (None, {"every": 2, "active": 3}, "OptionError", "active 3 is more steps than the period"),
        (None, {"every": 2, "ranks": "0-7"}, "OptionError", "no rank 7"),
        (None, {"first_step": 2}, "OptionError", "first_step needs every"),
        ("/proc/nowhere", {"every": 2}, "Error", "Cannot write to the folder /proc/nowhere"),
        ("/proc/nowhere", {}, "Error", "Cannot write to the folder /proc/nowhere"),
    ],
)
def test_impossible_options_fail_before_the_first_step(job, tmp_path, folder, options, error, words):
    result = job.call("profiled", folder or str(tmp_path), 3, options)
    assert (result["error"], result["steps"]) == (error, 0)
    assert words in result["text"]


def test_start_and_stop_give_finished_files_and_overwrite_none(job, tmp_path):
    first = job.call("serve_requests", str(tmp_path / "new/stage_0"))
    second = job.call("serve_requests", str(tmp_path / "new/stage_0"), True)
    assert first["states"] == [False, {}, True, False]
    assert first["promised"] == first["paths"]["trace"] == str(tmp_path / "new/stage_0_rank0.json.gz")
    assert second["paths"]["trace"] == str(tmp_path / "new/stage_0_2_rank0.json.gz")
    assert [str(tmp_path / name) for name in names_in(tmp_path)] == sorted(
        [*first["paths"].values(), *second["paths"].values()]
    )
    recording = Recording(first["paths"]["vrs"])
    assert (
        recording.summary["steps"] == len(recording.named("request")) == len(recording.named("aten::mm")) == 3
    )
    assert all(row["end"] - row["start"] > 10e6 for row in recording.named("request"))
    assert [marker["name"] for marker in recording.summary["markers"]] == ["größe <b>"] * 3
    assert summary_of(first["paths"]["trace"])["operator_calls"] == recording.summary["operator_calls"]


def test_the_memory_tracker_names_each_call_and_saves_what_pytorch_loads(job, tmp_path):
    path = tmp_path / "stats.pickle"
    result = job.call("track", str(path))
    assert "retries are: 0" in result["empty"]
    assert result["loaded"] == result["summary"]
    for line in ("0.forward.repeat_0: 16.00MB", "0.forward.repeat_1: 16.00MB", "\nrepeat: 64.00MB"):
        assert line in result["summary"]
    assert "inside 0.forward.logsumexp" in result["summary"]
    names = [name for name, _ in result["samples"]]
    assert names[0] == "0.forward.repeat_0"
    assert "1.backward.native_layer_norm_backward_1" in names
    assert any(name.startswith("optimizer.add_") for name in names)
    markers = result["markers"]
    assert list(markers) == ["fw_start", "fw_bw_boundary", "fw_start_2", "fw_bw_boundary_2"]
    assert (names[markers["fw_start_2"]], names[markers["fw_bw_boundary"] - 1]) == (
        "0.forward.repeat_2",
        "1.forward.layer_norm_0",
    )
    assert result["hooks"] == 0
    assert result["theirs"] == result["samples"]
    assert summary_of(path)["operator_calls"] == len(names)
    legends = job.call("legends", str(path))
    assert len(legends) == 4
    assert all(legend[-2:] == ["fw_start", "fw_bw_boundary"] for legend in legends)


def test_the_memory_tracker_loads_pytorchs_files_and_runs_nothing(job, tmp_path):
    samples = collections.defaultdict(None, {0: ("a", 1.0), 1: ("b", 4.0)})
    stats = {"memories_allocated": samples, "markers": collections.defaultdict(int), "num_alloc_retries": 2}
    (tmp_path / "theirs").write_bytes(pickle.dumps(stats))
    assert "b: 3.00MB" in job.call("load_into_tracker", str(tmp_path / "theirs"))
    (tmp_path / "other").write_bytes(pickle.dumps(Path("x")))
    assert "is not a file from save_stats(): it names pathlib" in job.call(
        "load_into_tracker", str(tmp_path / "other")
    )


def test_a_graph_is_measured_and_left_as_it_was(job, tmp_path):
    path = tmp_path / "graph.csv"
    result = job.call("profile_mutating", str(path), False)
    rows = {row["node"]: row for row in result["rows"]}
    assert set(result["seen"]) == {1}  # add_ reached the real tensor once.
    assert [rows[name]["tensor_size"] for name in ("x", "first")] == [MIB, MIB]
    assert [rows[name]["alloc_mem"] for name in ("x", "add_", "first", "logsumexp")] == [0, 0, MIB, 2048]
    assert rows["logsumexp"]["max_mem"] > MIB
    assert (rows["second"]["delta"], rows["logsumexp"]["delta"]) == (0, 2048 - MIB)
    assert [name for name, row in rows.items() if row["cached"]] == ["second"]
    assert rows["second"]["wall_time"] == rows["first"]["wall_time"] > 0
    assert result["calls"][:4] == [
        [verb, name] for name in ("add_", "remember") for verb in ("gather", "release")
    ]
    assert result["outside"] is None

    header, *lines = csv.reader(path.read_text().splitlines())
    assert header == ["node", "memory", "delta", "max_mem"]
    assert [line[0] for line in lines] == list(rows)
    summary = summary_of(path)
    assert summary["memory"]["cuda:0"]["peak_allocated"] == max(row["peak_memory"] for row in rows.values())
    assert len(job.call("profile_mutating", str(path), True)["rows"]) > 5


def test_a_graph_from_torch_compile_leaves_no_mode_behind(job):
    assert job.call("profile_in_a_backend") == {"sizes": [8 * 8 * 2, 8 * 8 * 4], "dtype": "torch.float32"}


def test_a_cast_weight_counts_and_a_renormed_one_is_put_back(job):
    assert job.call("profile_under_autocast") >= 512 * 512 * 2


def test_the_memory_tracker_answers_midway_and_looks_inside_functions(job):
    midway, names, markers = job.call("track_checkpointed")
    assert "0.forward.linear_0" in midway
    assert [name for name in names if "linear" in name] == ["0.forward.linear_0", "0.forward.linear_1"]
    assert len(markers) == 4


def test_the_tracker_and_a_graph_on_the_gpu(standin, tmp_path):
    with Job(job_command("api_job.py"), standin()[0] | PACKAGE) as job:
        result = job.call("profile_on_the_gpu")
        tracked = job.call("track", str(tmp_path / "stats.pickle"), "cuda")
    _, sine, cosine, _ = result["rows"]
    assert (sine["alloc_mem"], sine["delta"], cosine["delta"]) == (4 * MIB, 4 * MIB, 0)
    assert cosine["peak_memory"] == result["before"] + 8 * MIB
    assert sine["device_time"] == pytest.approx(0.25)
    assert result["outside"] == 100 * MIB  # The stand-in's context, and none of the cache.
    assert "0.forward.repeat_1: 16.00MB" in tracked["summary"]
    assert tracked["last_reserved"] == tracked["reserved"]


def test_ranks_profile_a_graph_together_without_deadlock(tmp_path):
    run([*torchrun(2), JOBS / "api_job.py", "profile_across_ranks", tmp_path], GLOO)
    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2))
    assert first["rows"] == second["rows"]
    assert first["functional"] == second["functional"]
    rows = {row["node"]: row for row in first["rows"]}
    assert rows["dawdle"]["wall_time"] >= 20
    assert (rows["sin_1"]["alloc_mem"], rows["sin_1"]["cached"]) == (1256 * 4, False)
    assert set(first["seen"]) == {2}
    assert (first["error"], second["error"]) == ("Error", "ValueError")
    assert list(steps_in(tmp_path / "windows")) == ["iteration_2/rank1.vrs", "iteration_4/rank1.vrs"]


def test_the_report_and_headlines_reach_an_offline_wandb_run(job, tmp_path):
    result = job.call("log_to_wandb", str(tmp_path))
    assert result["step"] == 0
    assert {"vramscope/report", "vramscope/step_ms"} <= set(result["keys"])
    summary = summary_of(tmp_path / "windows/iteration_2/rank0.vrs")
    assert result["peak"] == summary["memory"]["cpu"]["peak_allocated"]
    [page] = tmp_path.glob("wandb/offline-run-*/files/media/html/**/*.html")
    assert "aten::addmm" in page.read_text()


def test_allow_attach_needs_no_ptrace(out):
    with Job(job_command("api_job.py"), PACKAGE) as job:
        assert job.call("allow_attach") == job.pid
        env = {"ASAN_OPTIONS": "detect_leaks=0"}  # That check needs ptrace.
        with Recorder(job, out, env=env, preexec_fn=deny_ptrace) as recorder:
            job.call("reference", 2)
            assert recorder.detach().summary["steps"] == 2


def test_load_gives_tables_without_pytorch():
    script = (
        "import json, sys, vramscope; r = vramscope.load(sys.argv[1]); r.operators[0]['name'] = '<i>'; "
        "print(json.dumps([r.summary['steps'], r.kernels, r._repr_html_(), str(r.operators), len(r.findings),"
        " 'torch' in sys.modules]))"
    )
    path = ROOT / "tests/fixtures/v1.0.vrs"
    steps, kernels, page, text, findings, has_torch = json.loads(run([sys.executable, "-c", script, path]))
    assert (steps, kernels, has_torch) == (summary_of(path)["steps"], summary_of(path)["kernels"], False)
    assert "<td>&lt;i&gt;</td>" in page
    assert text.splitlines()[1].startswith("<i>")
    assert findings > 0


def test_load_gives_the_owners_and_the_sums():
    script = "import json, sys, vramscope; r = vramscope.load(sys.argv[1]); "
    script += "print(json.dumps([r.owners, r.accounts, r._repr_html_()]))"
    path = stored("leak_with_owners").recording
    owners, accounts, page = json.loads(run([sys.executable, "-c", script, path]))
    diagnosis = diagnosis_of(path)
    assert owners == diagnosis["owners"]
    assert sum(row["bytes"] for row in accounts) == sum(each["used"] for each in diagnosis["accounts"])
    assert "&lt;img src=x" in page


@pytest.mark.parametrize("census", [True, False])
def test_stop_takes_a_census_unless_told_not_to(job, tmp_path, census):
    path = job.call("hold_while_recording", str(tmp_path / "run"), census)
    paths = [row["path"] for row in diagnosis_of(path).get("owners", [])]
    assert ("hold_while_recording() local held" in paths) == census


@pytest.mark.parametrize(
    ("example", "argument", "file", "words"),
    [
        ("cosmos", "", "iteration_10/rank0_memory_snapshot.pickle", "iteration_20/rank0_trace.json.gz"),
        ("lingua", "", "iteration_12/rank0_memory_snapshot.pickle", "tflop_per_step: 7."),
        ("vllm_omni", "stage_0", "stage_0_rank0.json.gz", "finished"),
        ("memory_tracker", "memory.pickle", "memory.pickle", "0.forward.conv2d_0"),
        ("deepspeed_graph", "graph.csv", "graph.csv", "slowest: _"),
    ],
)
def test_the_example_of_each_workflow(tmp_path, example, argument, file, words):
    assert words in run([JOB_PYTHON, ROOT / f"examples/{example}.py", tmp_path / argument])
    assert summary_of(tmp_path / file)["memory"]
