"""Snapshots that PyTorch's real allocator wrote on the stand-in runtime, against its own counters."""

import gzip
import json
import pickle
import random

import pytest
from harness import Recording, summary_of, vramscope

MIB = 1 << 20


def memory_of(summary, truth):
    return {device: {key: summary["memory"][device][key] for key in keys} for device, keys in truth.items()}


def rewrite(source, target, change, protocol=4):
    snapshot = pickle.loads(source.read_bytes())
    target.write_bytes(pickle.dumps(change(snapshot) or snapshot, protocol))
    return target


def events_of(snapshot):
    return [event for trace in snapshot["device_traces"] for event in trace]


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "expandable_segments:True",
        "max_split_size_mb:32",
        "roundup_power2_divisions:4",
        "roundup_power2_divisions:[2:8,32:2,>:1],max_split_size_mb:21",
    ],
)
def test_peaks_equal_the_allocators_own(pytorch_files, cuda_files, settings):
    files = pytorch_files("varied", settings=settings) if settings else cuda_files
    summary, truth = summary_of(files / "varied.pickle"), files.truth["varied"]
    assert memory_of(summary, truth) == truth
    assert truth["cuda:0"]["peak_active"] > truth["cuda:0"]["peak_allocated"]
    assert (summary["format"], summary["alloc_conf"], summary["warnings"]) == ("snapshot", settings, [])


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_every_protocol_reads_alike(cuda_files, tmp_path, protocol):
    path = rewrite(cuda_files / "varied.pickle", tmp_path / "copy", lambda _: None, protocol)
    assert summary_of(path) == summary_of(cuda_files / "varied.pickle")


def test_events_that_differ_in_widths_signs_and_order_are_all_read(tmp_path):
    """From protocol 4 on, the parser matches a dict with the earlier ones that start like it."""
    chance, events, sizes = random.Random(5), [], []
    stacks = [[{"filename": "train.py", "name": "main", "line": line}] for line in range(1, 400)]
    for turn in range(20_000):
        sizes.append(512 << chance.randrange(24))
        block = {"addr": 512 << chance.randrange(44), "size": sizes[-1], "frames": chance.choice(stacks)}
        block["stream"] = chance.choice([0, 0, 300, -1, -(1 << 40), 1 << 63])
        for step, action in enumerate(("alloc", "free_requested", "free_completed")):
            items = [("action", action), ("time_us", (3 * turn + step + 1) ** 2), *block.items()]
            if chance.random() < 0.05:
                chance.shuffle(items)
            events.append(dict(items))
    read = []
    for protocol in (2, 4):
        (tmp_path / "file").write_bytes(pickle.dumps({"device_traces": [events], "segments": []}, protocol))
        read.append(Recording(tmp_path / "file"))
    assert [event["size"] for event in read[1].events("cuda:0", "alloc")] == sizes
    assert (read[1].memory, read[1].summary) == (read[0].memory, read[0].summary)


def test_a_packed_snapshot_and_a_trace_plot_page_read_alike(cuda_files, tmp_path):
    plain = summary_of(cuda_files / "varied.pickle")
    assert summary_of(cuda_files / "varied.html") == plain
    for name in ("varied.pickle", "varied.html"):
        (tmp_path / "no-suffix").write_bytes(gzip.compress((cuda_files / name).read_bytes()))
        assert summary_of(tmp_path / "no-suffix") == plain


def test_a_wrapped_history_is_rebuilt_from_the_final_state(cuda_files):
    summary, truth = summary_of(cuda_files / "wrapped.pickle"), cuda_files.truth["wrapped"]
    assert memory_of(summary, truth) == truth
    assert "starts with memory already in use" in summary["warnings"][0]


def test_a_private_pool_is_listed(cuda_files):
    assert cuda_files.truth["pool"] in summary_of(cuda_files / "pooled.pickle")["private_pools"]


def test_a_pool_that_never_splits_gives_each_block_its_segment(cuda_files):
    truth = cuda_files.truth["unsplit"]
    assert memory_of(summary_of(cuda_files / "unsplit.pickle"), truth) == truth


def test_a_history_without_its_segments_says_so(cuda_files, tmp_path):
    def without_segments(snapshot):
        for trace in snapshot["device_traces"]:
            trace[:] = [event for event in trace if not event["action"].startswith("segment")]

    assert Recording(rewrite(cuda_files / "varied.pickle", tmp_path / "skipped", without_segments)).warns(
        "never lists"
    )


def test_steps_phases_and_sites_come_from_annotations_and_stacks(cuda_files, tmp_path):
    def without_annotations(snapshot):
        assert snapshot.pop("external_annotations")

    original = cuda_files / "training.pickle"
    for path in (original, rewrite(original, tmp_path / "bare.pickle", without_annotations)):
        recording = Recording(path)
        assert recording.summary["steps"] == 4
        assert recording.phases_of(recording.steps[2]) == ["forward", "backward", "optimizer"]
    assert "Call site" in vramscope("summary", original).stdout
    [site] = [row for row in summary_of(original)["sites"] if row["function"] == "forward"][:1]
    assert site["file"].endswith("file_job.py")
    assert site["allocated_bytes"] >= 4 * 2 * 2 * 8 * MIB


def test_without_times_the_peaks_stay_and_durations_are_unknown(cuda_files, tmp_path):
    def without_times(snapshot):
        for event in events_of(snapshot):
            del event["time_us"]

    summary = summary_of(rewrite(cuda_files / "varied.pickle", tmp_path / "untimed", without_times))
    assert memory_of(summary, cuda_files.truth["varied"]) == cuda_files.truth["varied"]
    assert summary["duration_ns"] is None


def test_without_a_history_the_state_at_the_dump_is_shown(cuda_files, tmp_path):
    def as_in_version_2_0(snapshot):
        for segment in snapshot["segments"]:
            for block in segment["blocks"]:
                tenant = {"addr": block.pop("address"), "real_size": block.pop("requested_size")}
                block["history"] = [{**tenant, "frames": block.pop("frames")}]
        return snapshot["segments"]

    for change in (lambda snapshot: {"segments": snapshot["segments"]}, as_in_version_2_0):
        summary = summary_of(rewrite(cuda_files / "varied.pickle", tmp_path / "state", change))
        final = cuda_files.truth["varied"]["cuda:1"]["final_allocated"]
        assert summary["memory"]["cuda:1"]["peak_allocated"] == final
        assert summary["sites"][0]["function"] == "block"
        assert "has no history" in summary["warnings"][0]


def test_a_snapshot_and_a_trace_share_one_time_axis(cuda_files, out):
    snapshot, trace = cuda_files / "training.pickle", cuda_files / "training.json"
    vramscope("convert", trace, snapshot, "-o", out)
    joined, truth = Recording(out), cuda_files.truth["training"]
    assert memory_of(joined.summary, truth) == truth

    # The snapshot's allocations, with their stacks, now belong to the trace's operators.
    def allocated(summary):
        return {row["name"]: row["allocated_bytes"] for row in summary["operators"]}

    assert allocated(joined.summary) == allocated(summary_of(trace))
    made = [
        e for e in joined.events("cuda:0", "alloc") if joined.operators_around(e)[:1] == ["aten::sigmoid"]
    ]
    assert [joined.stack(event)[0][1] for event in made] == ["forward"] * 6
    swapped = json.loads(vramscope("summary", snapshot, trace, "--json").stdout)
    assert swapped["memory"] == joined.summary["memory"]


def test_files_of_different_runs_are_not_joined(cuda_files, tmp_path):
    def a_day_earlier(snapshot):
        for event in events_of(snapshot):
            event["time_us"] -= 86_400_000_000

    snapshot = cuda_files / "training.pickle"
    old = rewrite(snapshot, tmp_path / "old.pickle", a_day_earlier)
    assert "one run" in vramscope("summary", old, cuda_files / "training.json", status=1).stderr
    assert "one snapshot and one trace" in vramscope("summary", old, snapshot, status=1).stderr
