"""CUDA's calls, NVTX, pageable copies, graphs and NVML's counters, on the stand-in GPU."""

import pytest
from harness import Job, capture, diagnosis_of, job_command, line_of, standin_environments, vramscope


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    job_env, viewer_env = standin_environments(tmp_path_factory.mktemp("standin") / "state")
    with Job(job_command("gpu_cost_job.py"), job_env) as child:
        child.viewer_env = viewer_env
        child.call("copy", True)
        yield child
        assert child.finish() == 0


def findings_of(path):
    return {finding["kind"]: finding for finding in diagnosis_of(path)["findings"]}


def test_a_pageable_copy_is_named_by_its_line_also_in_an_export_and_a_pinned_one_is_not(job, out, tmp_path):
    capture(job, out, "copy", False, env=job.viewer_env)
    found = findings_of(out)["pageable_copies"]
    assert found["site"]["line"] == line_of("gpu_cost_job.py", "copy")
    assert found["copied_bytes"] == 4096 * found["count"]
    vramscope("convert", out, "-o", tmp_path / "trace.json")
    assert "pageable_copies" in findings_of(tmp_path / "trace.json")
    capture(job, out, "copy", True, env=job.viewer_env)
    assert "pageable_copies" not in findings_of(out)


def test_calls_and_ranges_are_counted_and_the_path_goes_through_the_slow_kernel(job, out):
    summary = capture(job, out, "compute", env=job.viewer_env)[0].summary
    calls = {row["name"]: row["calls"] for row in summary["cuda_calls"] + summary["nvtx_ranges"]}
    assert (calls["cudaStreamSynchronize"], calls["<loss>"]) == (25, 25)
    assert calls["cudaLaunchKernel"] == summary["kernel_calls"]
    path = summary["critical_path"]
    slowest = path["parts"][0]
    assert (slowest["cause"], "Fill" in slowest["name"]) == ("compute", True)
    assert 20e6 < slowest["time_ns"] < 40.1e6
    assert slowest["step_if_free_ns"] < path["step_ns"] - 10e6
    assert summary["gpu_counters"]["cuda:0"]["watts_limit"] == 300
    assert "throttling" not in findings_of(out)


def test_a_hot_gpu_is_a_finding(job, out):
    capture(job, out, "compute", env={**job.viewer_env, "STANDIN_HOT": "1"})
    found = findings_of(out)["throttling"]
    assert (found["clock_mhz"], found["top_clock_mhz"]) == (700, 1400)


def test_a_graphs_kernels_have_the_operator_and_line_that_they_were_captured_from(job, out):
    summary = capture(job, out, "replay", env=job.viewer_env)[0].summary
    rows = {row["name"]: row for row in summary["graph_operators"]}
    assert (rows["aten::exp_"]["calls"], rows["aten::sin_"]["calls"]) == (5, 5)
    assert rows["aten::exp_"]["line"] == line_of("gpu_cost_job.py", "captured")
    assert findings_of(out)["graph_operator"]["site"]["line"] == rows["aten::exp_"]["line"]
