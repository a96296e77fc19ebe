"""Files of other kinds, files past the limits, and cancelling."""

import gzip
import os
import pickle
import pty
import random
import signal
import subprocess
import sys
import threading
import time

import pytest
from harness import VRAMSCOPE, Child, vramscope

EVENT = b'{"ph": "X", "cat": "cpu_op", "name": "a", "ts": 1, "dur": 1, "args": %s}'


def refusal(path):
    message = vramscope("summary", path, status=1).stderr
    assert str(path) in message
    return message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"\x89VRS\r\n", "cut short"),
        (b"some text", "text of another kind"),
        (pickle.dumps({"loss": [1.0]}), "a pickle of other data"),
        (pickle.dumps({"segments": []})[:-3], "cut short"),
        (b'{"hidden_size": 768}', 'has no "traceEvents"'),
        (b"[1, 2]", "holds no trace events"),
        (b"<html><p>Hello", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"NVIDIA Tegra Profiler Report 2025", "nsys export --type sqlite"),
        (b"\x0a\x11\x08\x01\x12\x0d/device:GPU:0", "XLA's profile"),
        (gzip.compress(b"\x0a\x04\x08\x01\x10\x02\x32\x00"), "a pprof profile"),
        (b'{"rocprofiler-sdk-tool": [{"metadata": {}}]}', "rocprofv3's output"),
        (b'"Kind","Kernel_Name","Start_Timestamp"\n"KERNEL_DISPATCH","gemm",1\n', "rocprofv3's output"),
        (b"\xfd7zXZ\0", "packed with xz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named_for_what_it_is(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in refusal(tmp_path / "file")


def test_a_missing_file(out):
    assert "No such file" in refusal(out)


@pytest.mark.parametrize("name", ["model.pt", "old_model.pt", "model.pickle"])
def test_a_checkpoint_is_named_as_one(cpu_files, name):
    assert "model checkpoint" in refusal(cpu_files / name)


@pytest.mark.parametrize("protocol", [2, 5])
def test_nothing_that_a_pickle_names_is_called(tmp_path, protocol):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "file").write_bytes(pickle.dumps({"segments": [], "extra": MakesFolder()}, protocol))
    assert "posix.mkdir, which was not run" in refusal(tmp_path / "file")
    assert not (tmp_path / "made").exists()


def packed(content, times):
    return packed(gzip.compress(content), times - 1) if times else content


def bomb():
    return gzip.compress(b"[") + gzip.compress(EVENT % b"{}" + b"," + b" " * (8 << 20)) * 128


def shared_lists():
    segment = {"address": 0, "total_size": 0, "blocks": [{"size": 0, "state": "inactive"}] * 20_000}
    return pickle.dumps({"segments": [segment] * 20_000})


@pytest.mark.parametrize(
    ("make", "excess"),
    [
        (lambda: b"[" + EVENT % (b"[" * 100_000) + b"]", "more than 256 deep"),
        (lambda: b"\x80\x04" + b"](" * 100_000, "more than 256 deep"),
        (lambda: b"[" + EVENT % (b'"' + b"x" * (17 << 20) + b'"') + b"]", "a string of more than 16"),
        (lambda: b"\x80\x04\x8d" + (1 << 40).to_bytes(8, "little"), "a string of more than 16"),
        (lambda: packed(b"[" + EVENT % b"{}" + b"]", 5), "packed more than 4 times"),
        (bomb, "unpacks to"),
        (shared_lists, "repeats its own lists"),
    ],
    ids=["JSON nesting", "pickle nesting", "JSON string", "pickle string", "wrappings", "bomb", "sharing"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, make, excess):
    (tmp_path / "file").write_bytes(make())
    assert excess in refusal(tmp_path / "file")


def endless_pickle(path):
    """8 MB that unpack to a list of 300 million dicts."""
    chance = random.Random(1)
    batch = b"(" + b"".join(b"}" * 300 + b"K" + chance.randbytes(1) for _ in range(3000)) + b"e"
    path.write_bytes(gzip.compress(b"\x80\x04]") + gzip.compress(batch) * 1000)


def huge_table(path):
    path.write_text("node,memory,delta,max_mem\n" + "add,10,10,10\n" * 10_000)
    os.truncate(path, 1100 << 20)


def huge_packed_table(path):
    rows = "".join(f"add_{number // 40},10,10,10\n" for number in range(100_000)).encode()
    path.write_bytes(gzip.compress(b"node,memory,delta,max_mem\n") + gzip.compress(rows) * 200)


@pytest.mark.parametrize("write", [endless_pickle, huge_table, huge_packed_table])
def test_a_refusal_comes_before_the_memory_is_spent(tmp_path, write):
    write(tmp_path / "file")
    # A child starts with its parent's peak, so a small program has to start it.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:])\n"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", measure, VRAMSCOPE, "summary", tmp_path / "file"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "past the limit" in done.stderr
    assert int(done.stdout) < 400 << 10


def test_loading_shows_progress_in_a_terminal_and_can_be_cancelled(tmp_path, out):
    def write_for_ever(pipe):
        with open(pipe, "wb", buffering=0) as file:
            file.write(b"[")
            try:
                while file.write((EVENT % b"{}" + b",\n") * 1000):
                    time.sleep(0.01)
            except BrokenPipeError:
                return

    os.mkfifo(tmp_path / "endless.json")
    threading.Thread(target=write_for_ever, args=[tmp_path / "endless.json"], daemon=True).start()
    screen, terminal = pty.openpty()
    command = [VRAMSCOPE, "convert", tmp_path / "endless.json", "-o", out]
    with Child(command, stderr=terminal, stdin=subprocess.DEVNULL) as converter:
        os.close(terminal)
        assert b"Reading endless.json" in os.read(screen, 1000)
        converter.process.send_signal(signal.SIGINT)
        assert converter.process.wait(60) == 130
    os.close(screen)
    assert os.listdir(tmp_path) == ["endless.json"]
