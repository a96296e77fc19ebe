"""Runs real jobs and the real vramscope, and reads what they made."""

import ctypes
import errno
import functools
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import ANY

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VRAMSCOPE_BUILD", ROOT / "build/release"))
CACHE = Path(os.environ.get("VRAMSCOPE_CACHE", Path.home() / ".cache/vramscope"))
VRAMSCOPE = BUILD / "bin/vramscope"
# Another interpreter, to run the same tests on another PyTorch or Python.
JOB_PYTHON = os.environ.get("VRAMSCOPE_JOB_PYTHON", sys.executable)
JOBS = Path(__file__).parent / "jobs"
PATIENCE = int(os.environ.get("VRAMSCOPE_PATIENCE", 240))
GLOO = {"GLOO_SOCKET_IFNAME": "lo"}
QUICK_START = Path(__file__).parent / "quick_start"
# For a test of a job's start, exit or heap, which a quick start changes.
ORDINARY_START = {"PYTHONPATH": ""}


def vramscope(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [VRAMSCOPE, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def summary_of(path, env=None):
    return json.loads(vramscope("summary", path, "--json", env=env).stdout)


def diagnosis_of(path, *options):
    return json.loads(vramscope("diagnose", path, "--json", *options).stdout)


def assert_survives_vrs(path, folder):
    """Saved as a recording, the file gives the same summary, rows and findings."""
    copy = folder / "copy.vrs"
    vramscope("convert", path, "-o", copy)
    original, saved = Recording(path), Recording(copy)
    merged = json.loads(vramscope("summary", path, "--json", "--merge").stdout)
    assert saved.summary == {**merged, "format": "vramscope"}
    assert (saved.slices, saved.gpu, saved.memory) == (original.slices, original.gpu, original.memory)
    if "runs" not in original.summary:
        assert diagnosis_of(copy)["findings"] == diagnosis_of(path)["findings"]


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def steps_in(folder):
    """For each recording, the numbers that jobs/window_job.py gave its steps."""
    ranges = {
        name: json.loads(vramscope("calls", folder / name).stdout)["ranges"]
        for name in names_in(folder)
        if name.endswith(".vrs")
    }
    return {
        name: [int(row["name"][5:]) for row in rows if row["name"].startswith("step ")]
        for name, rows in ranges.items()
    }


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_summary(path, condition):
    """For a recording that is being written, which is there before its first events are."""

    def holds():
        if not path.exists() or path.stat().st_size == 0:
            return False
        done = vramscope("summary", path, "--json", status=ANY)
        if "holds no events that can be read" in done.stderr:
            return False
        assert done.returncode == 0, done.stderr
        return condition(json.loads(done.stdout))

    wait_until(holds)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def torchrun(ranks, port=None):
    address = ["--master-addr=127.0.0.1", f"--master-port={port or free_port()}"]
    return [JOB_PYTHON, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *address]


@functools.cache
def torch_cuda_version():
    """Reads torch/version.py alone, since importing PyTorch takes seconds."""
    source = "import importlib.util, runpy\n"
    source += "[folder] = importlib.util.find_spec('torch').submodule_search_locations\n"
    source += "print(runpy.run_path(folder + '/version.py')['cuda'])"
    return subprocess.check_output([JOB_PYTHON, "-c", source], text=True).strip().split(".")[0]


def standin_environments(state, version=None):
    """The environments of a job and of its viewer on the stand-in machine."""
    version = version or torch_cuda_version()
    folder = BUILD / f"lib/standin-{version}"
    if not folder.exists():
        pytest.skip(f"{folder.name} is not built: that needs NVIDIA's wheels and a CUDA build of PyTorch")
    cupti = CACHE / "nvidia/nvidia" / {12: "cuda_cupti", 13: "cu13"}[int(version)] / "lib"
    viewer = {"LD_LIBRARY_PATH": f"{folder}:{cupti}", "STANDIN_STATE": str(state)}
    # In place of PyTorch's own CUPTI goes the one whose headers the stand-in's records are built from.
    return {**viewer, "LD_PRELOAD": f"libcuda.so.1 libcupti.so.{version}"}, viewer


def deny_ptrace():
    sys_ptrace = {"x86_64": 101, "aarch64": 117}[os.uname().machine]
    fail_with, allow = 0x50000, 0x7FFF0000
    program = [
        (0x20, 0, 0, 0),
        (0x15, 0, 1, sys_ptrace),
        (0x06, 0, 0, fail_with | errno.EPERM),
        (0x06, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
    assert libc.prctl(22, 2, struct.pack("HP", len(program), ctypes.addressof(code))) == 0  # PR_SET_SECCOMP


def job_command(script, *arguments):
    return [JOB_PYTHON, str(JOBS / script), *map(str, arguments)]


def line_of(script, mark):
    """The number of the line in a script from jobs/ that has the comment `mark`."""
    lines = enumerate((JOBS / script).read_text().splitlines(), 1)
    [number] = [number for number, text in lines if f"  # {mark}  " in text + "  "]
    return number


def read_line(stream, patience=PATIENCE):
    """From an unbuffered pipe, without hanging for ever."""
    assert select.select([stream], [], [], patience)[0], "no answer"
    return stream.readline().decode()


class Child:
    """A process that is gone when its `with` block ends."""

    def __init__(self, command, env=None, **options):
        self.process = subprocess.Popen(command, env={**os.environ, **(env or {})}, bufsize=0, **options)
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)


class Job(Child):
    """A script from jobs/, which runs the functions that it is asked for. It knows nothing of vramscope."""

    def __init__(self, command, env=None, **options):
        super().__init__(command, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.answer()

    def send(self, *words):
        self.process.stdin.write(json.dumps(words).encode() + b"\n")

    def answer(self, patience=PATIENCE):
        return json.loads(read_line(self.process.stdout, patience))

    def call(self, *words):
        self.send(*words)
        return self.answer()

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class Recorder(Child):
    """`vramscope attach`, once it says that it is recording."""

    def __init__(self, job, path, *options, env=None, host=None, program=VRAMSCOPE, **process_options):
        target = f"{host}:{job.pid}" if host else str(job.pid)
        command = [program, "attach", target, "-o", path, *map(str, options)]
        super().__init__(command, env, stderr=subprocess.PIPE, **process_options)
        self.path = path
        line = read_line(self.process.stderr)
        assert "recording" in line, line

    def wait(self):
        status = self.process.wait(PATIENCE)
        assert status == 0, self.process.stderr.read()
        return Recording(self.path)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE) == 0, self.process.stderr.read()

    def detach(self):
        self.stop()
        return Recording(self.path)


def capture(job, path, *words, options=(), env=None):
    """Attaches, has the job run one function, and detaches. Returns the recording and the job's answer."""
    with Recorder(job, path, *options, env=env) as recorder:
        answer = job.call(*words)
        return recorder.detach(), answer


def census_of(job, path, env=None):
    """Attaches and detaches at once. Gives the diagnosis."""
    with Recorder(job, path, env=env) as recorder:
        recorder.stop()
    return diagnosis_of(path)


def plant(job, path, *words, settings="", before=None):
    """Runs a function of memory_job.py on an empty device. Gives the recording, snapshot and answer."""
    job.call("reset", settings)
    if before:
        job.call(before)
    with Recorder(job, path, env=job.viewer_env) as recorder:
        answer = job.call(*words)
        recorder.stop()
    job.call("dump", str(path.with_suffix(".pickle")))
    return path, path.with_suffix(".pickle"), answer


def attach_once_free(job, path, seconds):
    """The agent turns a recorder away until it has noticed that the one before is gone."""

    def has_recorded():
        command = [VRAMSCOPE, "attach", str(job.pid), "-o", path, "--duration", str(seconds)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0 or "another vramscope" in done.stderr, done.stderr
        return done.returncode == 0

    wait_until(has_recorded)


class Recording:
    def __init__(self, path):
        self.path = path
        self.summary = summary_of(path)
        rows = json.loads(subprocess.check_output([BUILD / "bin/vrs_dump", path]))
        self.slices, self.gpu, self.memory = rows["slices"], rows["gpu"], rows["memory"]
        self.steps, self.phases, self.gaps = rows["steps"], rows["phases"], rows["gaps"]
        self._stacks = rows["stacks"]

    def named(self, name):
        return [row for row in self.slices if row["name"] == name]

    def operator_counts(self):
        return {row["name"]: row["calls"] for row in self.summary["operators"]}

    def events(self, device, *actions):
        return [event for event in self.memory[device] if event["action"] in actions]

    def totals_at(self, device, time):
        """[allocated, active, reserved]"""
        return [event for event in self.memory[device] if event["time"] <= time][-1]["totals"]

    def stack(self, row):
        """[file, function, line], innermost first."""
        frames, node = [], row["stack"]
        while node is not None:
            node, *frame = self._stacks[node]
            frames.append(frame)
        return frames

    def operators_around(self, row):
        """Names, innermost first."""
        names, index = [], row["op"]
        while index is not None:
            names.append(self.slices[index]["name"])
            index = self.slices[index]["parent"]
        return names

    def phases_of(self, step):
        return [name for start, end, name in self.phases if start >= step[0] and end <= step[1]]

    def warns(self, words):
        return any(words in warning for warning in self.summary["warnings"])
