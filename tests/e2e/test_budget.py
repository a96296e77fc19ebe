"""`--budget`: few steps are sampled, and yet the totals are exact and the faults are found."""

import pytest
from harness import (
    Job,
    Recorder,
    assert_survives_vrs,
    capture,
    diagnosis_of,
    job_command,
    line_of,
    standin_environments,
    summary_of,
    vramscope,
)

BUDGET = ("--budget", 1)
MIB = 1 << 20


@pytest.fixture(scope="module")
def on_cpu():
    with Job(job_command("budget_job.py", "cpu")) as job:
        job.viewer_env, job.space = {}, "cpu"
        yield job
        assert job.finish() == 0


@pytest.fixture(scope="module")
def on_gpu(tmp_path_factory):
    job_env, viewer_env = standin_environments(tmp_path_factory.mktemp("standin") / "state")
    with Job(job_command("budget_job.py", "cuda"), job_env) as job:
        job.viewer_env, job.space = viewer_env, "cuda:0"
        yield job
        assert job.finish() == 0


@pytest.fixture(params=["on_cpu", "on_gpu"])
def job(request):
    return request.getfixturevalue(request.param)


def sampled(job, path, *words, options=()):
    job.call("reset")
    with Recorder(job, path, *BUDGET, *options, env=job.viewer_env) as recorder:
        answer = job.call(*words)
        recorder.stop()
    return answer


def findings(path, kind):
    return [finding for finding in diagnosis_of(path)["findings"] if finding["kind"] == kind]


def test_gpu_totals_equal_the_allocators_own(on_gpu, out, tmp_path):
    truth = sampled(on_gpu, out, "vary", 1000)
    summary = summary_of(out)
    assert {key: summary["memory"]["cuda:0"][key] for key in truth} == truth
    assert summary["steps"] == 1000
    assert 0 < summary["budget"]["sampled_steps"] == len(summary["step_times"]) < 500
    assert any("of 1,000 steps were sampled" in warning for warning in summary["warnings"])
    assert (
        sum(row["bytes"] for row in diagnosis_of(out)["owners"] if row["device"] == "cuda:0")
        == truth["final_allocated"]
    )
    assert summary["kernel_calls"] > 0
    assert "without --budget" in vramscope("whatif", out, status=1).stderr
    assert_survives_vrs(out, tmp_path)


def test_cpu_totals_and_sampled_steps_equal_those_of_a_whole_capture(on_cpu, out, tmp_path):
    sampled(on_cpu, out, "vary", 400)
    on_cpu.call("reset")
    with Recorder(on_cpu, tmp_path / "whole.vrs") as recorder:
        on_cpu.call("vary", 400)
        recorder.stop()
    some, whole = summary_of(out), summary_of(tmp_path / "whole.vrs")
    assert (some["steps"], some["memory"]["cpu"]) == (whole["steps"], whole["memory"]["cpu"])
    count = some["budget"]["sampled_steps"]
    assert count < 200
    [calls] = [row["calls"] for row in some["operators"] if row["name"] == "aten::sigmoid"]
    assert 8 * count <= calls < 8 * 200
    numbers = [row["number"] for row in some["step_times"]]
    assert numbers == sorted(set(numbers))
    assert whole["budget"] is None


def test_a_leak_has_its_line_its_pace_and_its_owner(job, out):
    sampled(job, out, "leak", 600, 4096)
    [leak] = findings(out, "leak")
    assert (leak["owner"], leak["site"]["line"]) == ("history[*]", line_of("budget_job.py", "block"))
    assert (leak["bytes_per_step"], leak["leaked_bytes"]) == (4096, 600 * 4096)
    assert "sampled steps" in " ".join(leak["details"])


def test_without_a_census_a_leaks_size_is_an_estimate(on_cpu, out):
    sampled(on_cpu, out, "leak", 600, 4096, options=["--no-census"])
    [leak] = findings(out, "leak")
    assert leak["leaked_bytes"] == pytest.approx(600 * 4096, rel=0.02)
    assert "estimate" in " ".join(leak["details"])


def test_a_bounded_list_is_no_leak(job, out):
    sampled(job, out, "keep_the_latest", 600)
    assert findings(out, "leak") == []


def test_an_oom_long_after_the_first_samples_has_its_owner(on_gpu, out):
    count = sampled(on_gpu, out, "leak_until_oom", 20 * MIB, 300)
    [oom] = findings(out, "oom")
    assert (oom["cause"], oom["owner"]) == ("leak", "history[*]")
    [held] = [row for row in diagnosis_of(out)["owners"] if row["path"] == "history[*]"]
    assert held["bytes"] == count * 20 * MIB


def test_slow_steps_between_samples_are_found_with_their_line(on_cpu, out):
    sampled(on_cpu, out, "stall", 620)
    [slow] = findings(out, "slow_steps")
    assert "Step 450 took" in slow["message"]
    assert slow["site"]["line"] == line_of("budget_job.py", "stall")


def test_a_slow_step_within_a_sample_has_its_line_too(on_cpu, out):
    sampled(on_cpu, out, "stall", 6, 5)
    [slow] = findings(out, "slow_steps")
    assert "Most of the delay was at" in slow["message"]
    assert slow["site"]["line"] == line_of("budget_job.py", "stall")


def test_a_hang_between_samples_is_found(on_cpu, out):
    with Recorder(on_cpu, out, *BUDGET, "--duration", 7.5) as recorder:
        on_cpu.call("hang", 200)
        recorder.process.wait()
    [hang] = findings(out, "hang")
    assert hang["site"]["line"] == line_of("budget_job.py", "hang")


def test_a_job_without_steps_is_sampled_by_time(on_cpu, out):
    recording, _ = capture(on_cpu, out, "infer", 3, options=BUDGET)
    assert 0 < recording.summary["budget"]["sampled_ns"] < recording.summary["duration_ns"] - 5e8
    assert recording.warns("Steps, operators, kernels and allocating lines are of the samples")
    assert findings(out, "leak") == findings(out, "hang") == []


@pytest.mark.parametrize(
    "options", [["0"], ["nan"], ["lots"], ["101"], ["1", "--steps", "3"], ["1", "--every", "9"]]
)
def test_an_impossible_budget_is_refused(out, options):
    assert "--budget" in vramscope("attach", 1, "-o", out, "--budget", *options, status=2).stderr
