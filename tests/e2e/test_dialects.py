"""Chrome traces of several ranks, and of other accelerators and tools."""

import json
import pickle

import pytest
from harness import Recording, assert_survives_vrs, diagnosis_of, summary_of, vramscope
from trace_events import START, device_times, kernel, span


def process(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}


def arrow(category, source, target):
    ends = ((source, {"ph": "s"}), (target, {"ph": "f", "bp": "e"}))
    common = {"cat": category, "name": category, "id": 1}
    return [{key: event[key] for key in ("pid", "tid", "ts")} | common | end for event, end in ends]


def rank_events(rank):
    """Every rank has the same ids. Its kernel takes 10 us more than that of the rank before."""
    return [
        span("user_annotation", "ProfilerStep#1", 0, 500),
        span("cpu_op", f"aten::op{rank}", 10, 40, **{"External id": 1}),
        span("cuda_runtime", "cudaLaunchKernel", 20, 5, correlation=1),
        kernel("gemm", 60, 10 * (rank + 1), 1),
    ]


def bare_array(tmp_path, events):
    (tmp_path / "trace.json").write_text(json.dumps(events))
    return Recording(tmp_path / "trace.json")


def work_of(recording):
    return [(row["name"], row["stream"], row["end"] - row["start"]) for row in recording.gpu]


def test_sglangs_merged_ranks_are_kept_apart(opened, tmp_path):
    events = [e | {"pid": f"[TP{rank:02}] {e['pid']}"} for rank in (1, 0) for e in rank_events(rank)]
    whole = opened(events, distributedInfo={"rank": 0})
    assert [(run["rank"], run["steps"]) for run in whole.summary["runs"]] == [(0, 1), (1, 1)]
    assert device_times(Recording(whole.path / "TP00")) == {"aten::op0": 10_000}
    assert device_times(Recording(whole.path / "TP01")) == {"aten::op1": 20_000}
    assert_survives_vrs(whole.path, tmp_path)


def test_rows_that_tie_do_not_follow_the_files_order(tmp_path):
    inputs = {"Input Dims": [[4]], "Input type": ["float"]}
    events = [
        span("cpu_op", name, 20 * i, 10, **inputs) for i, name in enumerate(["aten::relu", "aten::neg"])
    ]
    forward, backward = (bare_array(tmp_path, each).summary for each in (events, events[::-1]))
    assert [row["name"] for row in forward["roofline"]] == ["aten::neg", "aten::relu"]
    assert forward == backward


def test_ranks_that_only_the_processes_names_tell_apart(opened):
    events = [e | {"pid": e["pid"] + 10 * rank} for rank in (0, 1) for e in rank_events(rank)]
    names = [process(pid + 10 * rank, f"Rank {rank}: python") for rank in (0, 1) for pid in (0, 1)]
    assert device_times(Recording(opened(names + events).path / "rank1")) == {"aten::op1": 20_000}


def test_ranks_that_nothing_tells_apart_get_no_one_elses_kernels(opened):
    recording = opened([e | {"pid": e["pid"] + 10 * rank} for rank in (0, 1) for e in rank_events(rank)])
    assert [row["op"] for row in recording.gpu] == [None, None]
    assert recording.warns("Several processes in this trace share")


def test_mtia(opened, tmp_path):
    def task(name, start, **args):
        return span("mtia_ccp_events", name, start, 10, 0, 3000, stream=101, **args)

    recording = opened(
        [
            span("cpu_op", "aten::mm", 0, 40),
            span("mtia_runtime", "runFunction", 10, 5, correlation=7),
            task("event_wait", 40),
            task("pe_exe", 50, correlation=7),
            task("dma_request", 60, size=1024),
            task("event_record", 70),
        ]
    )
    assert work_of(recording) == [("pe_exe", 101, 10_000), ("dma_request", 101, 10_000)]
    assert (recording.gpu[1]["bytes"], device_times(recording)) == (1024, {"aten::mm": 10_000})
    assert recording.summary["warnings"] == []
    assert "mtia:0" in vramscope("summary", recording.path).stdout
    assert_survives_vrs(recording.path, tmp_path)


def test_ascend(tmp_path):
    def event(name, start, pid, tid, **args):
        return {
            "ph": "X",
            "name": name,
            "pid": pid,
            "tid": tid,
            "ts": f"{START + start}.250",
            "dur": 20,
            "args": args,
        }

    operator = event("aten::mm", 0, 50, 50) | {"cat": "cpu_op"}
    task = event("aclnnMm_MatMul", 50, 800, 3, **{"Task Type": "AI_CORE"})
    events = [process(800, "Ascend Hardware"), process(700, "CANN"), process(900, "Overlap Analysis")]
    events += [operator, task, event("Node@launch", 25, 700, 51), event("Computing", 50, 900, 2)]
    events += [
        event("EVENT_WAIT", 80, 800, 3, **{"Task Type": "EVENT_WAIT"}),
        *arrow("async_npu", operator, task),
    ]
    recording = bare_array(tmp_path, events)
    assert work_of(recording) == [("aclnnMm_MatMul", 3, 20_000)]
    assert device_times(recording) == {"aten::mm": 20_000}
    assert recording.summary["warnings"] == []
    assert "npu:0" in vramscope("summary", recording.path).stdout
    assert_survives_vrs(recording.path, tmp_path)

    recording = bare_array(tmp_path, [*events, event("new", 100, 800, 3, **{"Task Type": "NOVEL"})])
    assert recording.warns('its idle time is too high. Left out: 1 task "NOVEL"')


def test_rpd(tmp_path):
    def event(name, start, pid, description=""):
        return {
            "pid": pid,
            "tid": "0",
            "name": name,
            "ts": str(start),
            "dur": "20",
            "ph": "X",
            "args": {"desc": description},
        }

    launch, task = event("hipLaunchKernel", 100, "77"), event("gemm", 130, "2", "KernelExecution")
    events = [{}, process("2", "GPU2"), launch, task, *arrow("api_op", launch, task)]
    events += [
        event("CopyHostToDevice", 150, "2", "CopyHostToDevice"),
        event("FillBuffer", 170, "2", "FillBuffer"),
    ]
    recording = bare_array(tmp_path, events)
    assert [row["kind"] for row in recording.slices] == ["runtime"]
    assert [row["device"] for row in recording.gpu] == [2, 2, 2]
    assert recording.gpu[0]["start"] - recording.gpu[0]["launched"] <= 30_000
    split = recording.summary["gpus"]["2"]
    assert (split["compute_ns"], split["copy_ns"], recording.summary["warnings"]) == (20_000, 40_000, [])
    assert_survives_vrs(recording.path, tmp_path)


@pytest.mark.parametrize(("device_type", "space"), [(12, "xpu:0"), (13, "mps:0")])
def test_memory_keeps_its_devices_name(opened, device_type, space):
    args = {"Device Type": device_type, "Device Id": 0, "Addr": 64, "Bytes": 512, "Total Allocated": 512}
    recording = opened([span("cpu_instant_event", "[memory]", 0, 0, **args) | {"ph": "i"}])
    assert {key: row["peak_allocated"] for key, row in recording.summary["memory"].items()} == {space: 512}


def test_an_xpu_snapshot_is_known_by_its_settings(tmp_path):
    block = {"size": 512, "requested_size": 512, "state": "active_allocated", "frames": []}
    segment = {"device": 0, "address": 4096, "total_size": 512, "stream": 0, "blocks": [block]}
    settings = {"PYTORCH_ALLOC_CONF": "", "expandable_segments": False}
    (tmp_path / "file").write_bytes(pickle.dumps({"segments": [segment], "allocator_settings": settings}))
    assert list(summary_of(tmp_path / "file")["memory"]) == ["xpu:0"]


def test_a_remedy_names_the_devices_own_module(opened):
    totals = {"Total Allocated": 1 << 20, "Total Reserved": 1 << 30}
    args = {"Device Type": 12, "Device Id": 0, "Addr": 64, "Bytes": 1 << 20} | totals
    recording = opened([span("cpu_instant_event", "[memory]", 0, 0, **args) | {"ph": "i"}])
    text = vramscope("diagnose", recording.path).stdout
    assert "torch.xpu.empty_cache()" in text
    assert "torch.cuda.empty_cache" not in text


def test_which_kernels_are_communication(opened):
    collectives = [
        "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)",
        "void (anonymous namespace)::one_shot_all_reduce_kernel<float, 16, 8>(float**)",
        "void nvshmemi_proxy_rma_entrypoint(void*)",
        "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
        "void flashinfer::trtllm_allreduce::oneShotAllReduceKernel<half, 8>(Params)",
        "void userbuffers_fp16_sum_inplace_gpu_rr_ag<4>(int)",
        "kuserbuffers_pushrecv(int, int)",
    ]
    others = [
        "void at::native::reduce_kernel<512, 1>(R)",
        "triton_poi_fused_all_reduce_add_0",
        "void gemm<AllGatherEpilogue>(ncclDevComm*)",
        "void flashinfer::BatchDecodeWithPagedKVCacheKernel<2>(P)",
    ]
    # Each has a bit of its own in the sums.
    events = [kernel(name, 10_000 * i, 1 << i, i) for i, name in enumerate(collectives + others)]
    split = opened(events).summary["gpus"]["0"]
    assert (split["communication_ns"], split["compute_ns"]) == (0b1111111 * 1000, 0b11110000000 * 1000)


@pytest.mark.parametrize(("pause", "kind"), [(50_000, "synchronisation"), (2_000_000, "cpu_work")])
def test_a_short_wait_is_not_blamed_for_long_work_on_the_host(opened, pause, kind):
    launches = [span("cuda_runtime", "cudaLaunchKernel", at, 5, correlation=at + 1) for at in (0, pause)]
    kernels = [kernel("gemm", at + 10, 2000, at + 1) for at in (0, pause)]
    recording = opened([*launches, *kernels, span("cuda_runtime", "cudaStreamSynchronize", 20, 2000)])
    assert [finding["kind"] for finding in diagnosis_of(recording.path)["findings"]] == [kind]
