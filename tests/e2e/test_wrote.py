"""When vramscope says that it wrote a file, the file is there and whole."""

import re
import shutil

import pytest
from harness import Recorder, Recording, names_in, summary_of, vramscope, wait_until


def written_by(recorder):
    recorder.stop()
    return re.findall(r"wrote (\S+):", recorder.process.stderr.read().decode())


def test_two_recorders_on_one_path_both_keep_their_recordings(cpu_job, window_job, out, tmp_path):
    out.write_text("an older file")
    with Recorder(cpu_job, out) as first:
        wait_until(lambda: out.read_bytes() != b"an older file")
        with Recorder(window_job, out) as second:
            paths = written_by(first) + written_by(second)
    assert paths == [str(out), str(tmp_path / "out_2.vrs")]
    assert [summary_of(path)["pid"] for path in paths] == [cpu_job.pid, window_job.pid]


def test_two_recorders_of_windows_in_one_folder(cpu_job, window_job, tmp_path):
    options = [tmp_path, "--every", 2, "--active", 1]
    window_job.call("build")
    with Recorder(cpu_job, *options) as first, Recorder(window_job, *options) as second:
        cpu_job.call("train", 2)
        window_job.call("train", 2)
        paths = written_by(first) + written_by(second)
    assert names_in(tmp_path) == ["iteration_2/rank0.vrs", "iteration_2/rank0_2.vrs"]
    assert [summary_of(path)["pid"] for path in paths] == [cpu_job.pid, window_job.pid]


def test_a_folder_that_is_removed_meanwhile_is_made_again(cpu_job, tmp_path):
    out = tmp_path / "folder/out.vrs"
    out.parent.mkdir()
    with Recorder(cpu_job, out) as recorder:
        cpu_job.call("train", 2)
        wait_until(out.exists)
        shutil.rmtree(out.parent)
        cpu_job.call("train", 1)
        assert written_by(recorder) == [str(out)]
    assert Recording(out).summary["steps"] == 3


@pytest.mark.parametrize("is_new_file", [True, False])
def test_what_overwrites_our_file_is_kept_and_so_is_the_recording(cpu_job, out, is_new_file):
    with Recorder(cpu_job, out) as recorder:
        cpu_job.call("train", 2)
        wait_until(out.exists)
        if is_new_file:
            out.unlink()
        out.write_text("somebody's notes")
        [path] = written_by(recorder)
    assert out.read_text() == "somebody's notes"
    assert summary_of(path)["steps"] == 2


def test_doctor_knows_of_another_recorder(cpu_job, out):
    with Recorder(cpu_job, out):
        assert "another vramscope is attached" in " ".join(vramscope("doctor", cpu_job.pid).stdout.split())


def test_an_empty_recording_says_why(cpu_job, out):
    assert (
        "Nothing happened in this recording"
        in vramscope("attach", cpu_job.pid, "-o", out, "--duration", 0.1).stderr
    )
