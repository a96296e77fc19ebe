"""PyTorch's .pftrace, against the JSON that the same exporter writes for the same activity."""

import gzip

import pytest
from harness import Recording, assert_survives_vrs, vramscope


@pytest.fixture
def packets(newer_files):
    return gzip.decompress((newer_files / "cuspy.pftrace").read_bytes())


def test_it_gives_what_the_json_gives(newer_files):
    ours, twin = Recording(newer_files / "cuspy.pftrace"), Recording(newer_files / "cuspy.json")
    assert (ours.summary["format"], ours.summary["steps"], ours.summary["warnings"]) == ("pftrace", 2, [])
    assert ours.operator_counts() == twin.operator_counts()
    assert [row["name"] for row in ours.slices] == [row["name"] for row in twin.slices]
    for row, other in zip(ours.slices, twin.slices, strict=True):
        assert row["end"] - row["start"] == pytest.approx(other["end"] - other["start"], abs=2)
    assert len(ours.named("my product")) == 2


def test_gpu_work_has_its_launch_and_its_operator(newer_files):
    recording = Recording(newer_files / "cuspy.pftrace")
    kernel, copy = recording.gpu[:2]
    assert (kernel["name"], kernel["grid"], kernel["block"]) == ("gemm<float>", [2, 3, 4], [2, 3, 4])
    assert copy["bytes"] == 4096
    assert [(row["device"], row["stream"], row["end"] - row["start"]) for row in recording.gpu] == [
        (1, 7, 5000)
    ] * 4
    assert all("aten::mm" in recording.operators_around(row) for row in recording.gpu)


def test_it_survives_vrs(newer_files, tmp_path):
    assert_survives_vrs(newer_files / "cuspy.pftrace", tmp_path)


def test_it_opens_unpacked_and_with_no_suffix(newer_files, packets, tmp_path):
    (tmp_path / "file").write_bytes(packets)
    assert Recording(tmp_path / "file").summary == Recording(newer_files / "cuspy.pftrace").summary


def test_one_that_is_cut_short_opens_as_far_as_it_goes(packets, tmp_path):
    (tmp_path / "file").write_bytes(packets[:-3])
    recording = Recording(tmp_path / "file")
    assert recording.warns("cut short")
    assert recording.operator_counts()["aten::mm"] == 2


def test_packets_of_other_kinds_are_counted(packets, tmp_path):
    ftrace_packet = b"\x0a\x04\x0a\x02\x08\x01"
    (tmp_path / "file").write_bytes(packets + ftrace_packet * 3)
    assert Recording(tmp_path / "file").warns('Not understood, and left out: 3 packets "field 1"')


def test_another_programs_perfetto_trace_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"\x0a\x07\x50\x01\xe2\x03\x02\x08\x01")
    assert "a program other than PyTorch" in vramscope("summary", tmp_path / "file", status=1).stderr
