"""zstd around any file, and tar and zip archives as folders of ranks."""

import gzip
import io
import json
import random
import struct
import subprocess
import tarfile
import zipfile

import pytest
import zstandard
from harness import ROOT, VRAMSCOPE, Recording, assert_survives_vrs, names_in, summary_of, vramscope
from trace_events import span

PACKERS = {"tar": bytes, "tar.gz": gzip.compress, "tar.zst": zstandard.compress}


def trace_of(rank):
    """Rank n has n + 1 operators. Like Kineto's files, it starts with a line break."""
    events = [span("cpu_op", "aten::mm", 100 * turn, 40) for turn in range(rank + 1)]
    return b"\n" + json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}).encode()


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
            for name, content in members.items():
                file.writestr(name, content)
        return path
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as file:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            file.addfile(member, io.BytesIO(content))
    path.write_bytes(PACKERS[path.name.partition(".")[2]](tar.getvalue()))
    return path


def calls_by_rank(summary):
    return {run["rank"]: run["operator_calls"] for run in summary["runs"]}


RANKS = {
    "läufe/rank2.json.zst": zstandard.compress(trace_of(2)),
    "läufe/rank0.json": trace_of(0),
    "läufe/rank1.json.gz": gzip.compress(trace_of(1)),
}


def test_pytorchs_own_zstd_export(newer_files, tmp_path):
    with zstandard.open(newer_files / "product.json.zst") as packed:
        (tmp_path / "plain.json").write_bytes(packed.read())
    assert summary_of(newer_files / "product.json.zst") == summary_of(tmp_path / "plain.json")
    assert Recording(tmp_path / "plain.json").operator_counts()["aten::mm"] == 1
    assert_survives_vrs(newer_files / "product.json.zst", tmp_path)


def test_zstd_around_every_format(tmp_path):
    for source in (path for path in (ROOT / "tests/fuzz/seeds").rglob("*") if path.is_file()):
        content = source.read_bytes()
        skippable = struct.pack("<II", 0x184D2A50, 4) + bytes(4)  # As pzstd writes.
        frames = skippable + zstandard.compress(content[:50]) + zstandard.compress(content[50:])
        summaries = []
        for version in (content, frames):
            (tmp_path / source.name).write_bytes(version)
            summaries.append(summary_of(tmp_path / source.name))
        assert summaries[0] == summaries[1], source


def test_zstd_that_is_cut_short_or_damaged_says_so(cpu_files, tmp_path):
    packed = zstandard.ZstdCompressor(write_checksum=True).compress(
        (cpu_files / "profiled.json").read_bytes()
    )
    for content, words in ((packed[:-2000], "cut short"), (packed[:-4] + bytes(4), "damaged")):
        (tmp_path / "file").write_bytes(content)
        recording = Recording(tmp_path / "file")
        assert recording.summary["operator_calls"] > 100
        assert recording.warns(f"zstd data is {words}")


@pytest.mark.parametrize("suffix", [*PACKERS, "zip"])
def test_an_archive_gives_what_its_folder_gives(tmp_path, suffix):
    (tmp_path / "läufe").mkdir()
    for name, content in RANKS.items():
        (tmp_path / name).write_bytes(content)
    path = archive(tmp_path / f"run.{suffix}", RANKS)
    packed, plain = summary_of(path), summary_of(tmp_path / "läufe")
    assert calls_by_rank(packed) == {0: 1, 1: 2, 2: 3}
    assert json.dumps(packed["runs"]).replace(f"/run.{suffix}", "") == json.dumps(plain["runs"])
    assert summary_of(packed["runs"][1]["path"]) == summary_of(tmp_path / "läufe/rank1.json.gz")
    assert_survives_vrs(path, tmp_path)
    assert summary_of(tmp_path / "copy.vrs")["operator_calls"] == 6


def test_an_archive_on_standard_input(tmp_path):
    content = archive(tmp_path / "run.zip", RANKS).read_bytes()
    printed = subprocess.check_output([VRAMSCOPE, "summary", "-", "--json"], input=content)
    assert calls_by_rank(json.loads(printed)) == {0: 1, 1: 2, 2: 3}


def test_an_archive_with_one_recording_opens_as_that_file(tmp_path):
    members = {"README": b"notes", "a.json": trace_of(1), "__MACOSX/._a.json": b"\0\5\x16\7"}
    recording = Recording(archive(tmp_path / "run.zip", members))
    assert recording.operator_counts() == {"aten::mm": 2}
    [warning] = recording.summary["warnings"]
    assert "1 file not taken for a recording: README" in warning


@pytest.mark.parametrize("suffix", ["tar", "zip"])
def test_nothing_is_written_where_a_member_says(tmp_path, suffix):
    (tmp_path / "inner").mkdir()
    members = {"../rank0.json": trace_of(0), f"{tmp_path}/rank1.json": trace_of(1)}
    path = archive(tmp_path / f"inner/run.{suffix}", members)
    done = vramscope("summary", path, "--json", cwd=tmp_path / "inner")
    assert calls_by_rank(json.loads(done.stdout)) == {0: 1, 1: 2}
    assert names_in(tmp_path) == [f"inner/run.{suffix}"]


def test_a_link_in_an_archive_is_not_followed(tmp_path):
    (tmp_path / "outside.json").write_bytes(trace_of(1))
    with tarfile.open(archive(tmp_path / "run.tar", {"rank0.json": trace_of(0)}), "a") as file:
        link = tarfile.TarInfo("rank1.json")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside.json")
        file.addfile(link)
    recording = Recording(tmp_path / "run.tar")
    assert recording.operator_counts() == {"aten::mm": 1}
    assert recording.warns("rank1.json")


def test_a_bad_member_is_named_and_the_rest_are_read(tmp_path):
    path = archive(tmp_path / "run.zip", {**RANKS, "rank3.pickle": b"\x80\x04}("})
    done = vramscope("summary", path, "--json", status=1)
    assert calls_by_rank(json.loads(done.stdout)) == {0: 1, 1: 2, 2: 3}
    assert "run.zip/rank3.pickle" in done.stderr


@pytest.mark.parametrize("suffix", ["tar", "tar.gz", "zip"])
def test_an_archive_that_is_cut_short_says_so(tmp_path, suffix):
    path = archive(tmp_path / f"run.{suffix}", {**RANKS, "weights.bin": random.Random(1).randbytes(1 << 20)})
    path.write_bytes(path.read_bytes()[:500_000])
    done = vramscope("summary", path, "--json", status=1)
    assert calls_by_rank(json.loads(done.stdout)) == {0: 1, 1: 2, 2: 3}
    assert "cut short" in done.stderr


def test_archives_that_give_nothing_say_why(tmp_path):
    def refusal(path):
        return vramscope("summary", path, status=1).stderr

    assert "no files in it" in refusal(archive(tmp_path / "empty.zip", {}))
    assert "holds no recordings" in refusal(archive(tmp_path / "code.tar", {"a.py": b"1", "b.py": b"2"}))
    path = archive(tmp_path / "run.zip", RANKS)
    assert "no such part" in refusal(path / "rank9.json")
    content = bytearray(path.read_bytes())
    content[6] |= 1  # The first member's flag for encryption.
    path.write_bytes(content)
    assert "is encrypted" in refusal(path)


def test_the_limits_hold_inside_an_archive(tmp_path):
    path = archive(tmp_path / "run.zip", {"a.json": trace_of(0)[:-2] + b" " * (300 << 20)})
    assert "past the limit" in vramscope("summary", path, status=1).stderr


def test_a_tar_that_stops_between_members_says_so(tmp_path):
    path = archive(tmp_path / "run.tar", {f"rank{rank}.json": trace_of(rank) for rank in range(3)})
    with tarfile.open(path) as file:
        end = file.getmember("rank2.json").offset
    path.write_bytes(path.read_bytes()[:end])
    done = vramscope("summary", path, "--json", status=1)
    assert calls_by_rank(json.loads(done.stdout)) == {0: 1, 1: 2}
    assert "cut short" in done.stdout + done.stderr


def test_tars_that_were_joined_are_all_read(tmp_path):
    parts = [archive(tmp_path / "part.tar", {f"./rank{r}.json": trace_of(r)}).read_bytes() for r in range(2)]
    (tmp_path / "run.tar").write_bytes(b"".join(parts))
    assert calls_by_rank(summary_of(tmp_path / "run.tar")) == {0: 1, 1: 2}
    assert summary_of(f"{tmp_path}/run.tar/./rank1.json")["operator_calls"] == 2


def test_of_traces_that_were_joined_the_first_is_read_and_the_rest_named(tmp_path):
    traces = [dict(reversed(json.loads(trace_of(rank)).items())) for rank in range(2)]
    (tmp_path / "both.json").write_text("".join(map(json.dumps, traces)))
    recording = Recording(tmp_path / "both.json")
    assert (recording.summary["rank"], recording.summary["operator_calls"]) == (0, 1)
    assert recording.warns("another trace after the first")
