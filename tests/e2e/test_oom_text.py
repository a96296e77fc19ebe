"""Out-of-memory errors and memory summaries in logs: PyTorch's real ones, and its other wordings."""

import gzip
import json
import textwrap

import pytest
from harness import ROOT, assert_survives_vrs, diagnosis_of, summary_of, vramscope

MIB, GIB = 1 << 20, 1 << 30
SENTENCES = (
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 1 has a total capacity of "
    "40.00 GiB of which 1.00 GiB is free. Including non-PyTorch memory, this process has 39.00 GiB memory in "
    "use. Of the allocated memory 38.00 GiB is allocated by PyTorch, and 512.00 MiB is reserved by PyTorch "
    "but unallocated. If reserved but unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF."
)
BRACKET = (
    "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB (GPU 1; 40.00 GiB total capacity; "
    "38.00 GiB already allocated; 1.00 GiB free; "
)


@pytest.fixture
def log(tmp_path):
    def write(text):
        (tmp_path / "job.log").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "job.log"

    return write


def ooms_in(path):
    return [finding for finding in diagnosis_of(path)["findings"] if finding["kind"] == "oom"]


def figures(oom):
    return [oom[f"{name}_bytes"] for name in ("requested", "allocated", "reserved", "device_free")]


@pytest.mark.parametrize("cause", ["capacity", "fragmentation", "private_pool", "outside_torch"])
def test_a_real_error_gets_the_cause_and_figures_of_its_recording(planted, log, tmp_path, cause):
    recording, _, printed = planted("error_of", f"oom_{cause}")
    [recorded], [read] = ooms_in(recording), ooms_in(log(printed))
    assert read["cause"] == recorded["cause"] == cause
    assert figures(read) == pytest.approx(figures(recorded), abs=0.011 * GIB)
    report = vramscope("diagnose", tmp_path / "job.log").stdout
    assert "memory_job.py" in report
    assert report.count("vramscope record") == 1
    assert_survives_vrs(tmp_path / "job.log", tmp_path)


def test_a_real_memory_summary(memory_job, log, tmp_path):
    memory_job.call("reset")
    table = memory_job.call("summary_after_a_peak")
    for text in (table, textwrap.indent(table, "INFO 12:00:01 "), table.replace("iB", "B"), repr(table)):
        memory = summary_of(log(text))["memory"]["cuda:0"]
        assert (memory["peak_allocated"], memory["final_allocated"]) == (900 * MIB, 300 * MIB)
    assert "at most 900 MiB" in vramscope("diagnose", log(table)).stdout
    assert_survives_vrs(log(table), tmp_path)


@pytest.mark.parametrize(
    ("text", "device"),
    [
        (BRACKET + "512.00 MiB cached)", "cuda:1"),
        (BRACKET + "38.50 GiB reserved in total by PyTorch)", "cuda:1"),
        (SENTENCES, "cuda:1"),
        (SENTENCES.replace("capacity", "capacty"), "cuda:1"),
        (SENTENCES.replace("CUDA out", "HIP out"), "cuda:1"),
        (SENTENCES.replace("CUDA out", "XPU out"), "xpu:1"),
        (SENTENCES.replace("Including non-PyTorch memory, this process", "Process 7"), "cuda:1"),
    ],
    ids=["1.0", "1.4", "2.2", "2.1", "ROCm", "XPU", "container"],
)
def test_each_wording_gives_the_same_figures(log, text, device):
    [oom] = ooms_in(log(text))
    assert (oom["device"], oom["cause"]) == (device, "capacity")
    assert figures(oom) == [2 * GIB, 38 * GIB, 38.5 * GIB, GIB]


@pytest.mark.parametrize(
    ("text", "device", "cause", "request_bytes"),
    [
        (
            "RuntimeError: MPS backend out of memory (MPS allocated: 17.00 GB, other allocations: 512.00 MB, "
            "max allowed: 18.00 GB). Tried to allocate 1.00 GB on private pool. Use PYTORCH_MPS_HIGH",
            "mps:0",
            "capacity",
            GIB,
        ),
        (
            "torch.OutOfMemoryError: Allocation on device 0 would exceed allowed memory. (out of memory)\n"
            "Currently allocated     : 7.00 GiB\nRequested               : 2.00 GiB\n"
            "Device limit            : 8.00 GiB\nFree (according to CUDA): 0 bytes\n"
            "PyTorch limit (set by user-supplied memory fraction)\n"
            "                        : 17179869184.00 GiB",
            "cuda:0",
            "capacity",
            2 * GIB,
        ),
        (
            "RuntimeError: [enforce fail at alloc_cpu.cpp:117] err == 0. DefaultCPUAllocator: can't allocate "
            "memory: you tried to allocate 4000000000000 bytes. Error code 12 (Cannot allocate memory)",
            "cpu",
            "capacity",
            4_000_000_000_000,
        ),
        (
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB. GPU ",
            "cuda:0",
            "unknown",
            20 * MIB,
        ),
        (SENTENCES.replace("38.00", "20.00").partition(", and 512")[0], "cuda:1", "unknown", 2 * GIB),
        (
            "torch.OutOfMemoryError: XPU out of memory. Tried to allocate 1.00 GiB. GPU 0 has a total "
            "capacity of 16.00 GiB. Of the allocated memory 1.00 GiB is allocated by PyTorch, and 30.00 MiB "
            "is reserved by PyTorch but unallocated.",
            "xpu:0",
            "unknown",
            GIB,
        ),
        ("Last error:\nCuda failure 2 'out of memory'", "cuda:0", "unknown", None),
        ("RuntimeError: CUDA error: out of memory", "cuda:0", "unknown", None),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling", "cuda:0", "unknown", None),
    ],
    ids=["MPS", "cudaMallocAsync", "CPU", "2.3", "cut", "XPU", "NCCL", "driver", "cuBLAS"],
)
def test_other_wordings_get_what_their_numbers_allow(log, text, device, cause, request_bytes):
    [oom] = ooms_in(log(text))
    assert (oom["device"], oom["cause"], oom["requested_bytes"]) == (device, cause, request_bytes)


@pytest.mark.parametrize(
    "saved",
    [
        "[rank1]: " + SENTENCES,
        '{"loss": 2.3}\n' + json.dumps({"error": SENTENCES}),
        "\r 10%|█ | 1/10" * 5000 + SENTENCES,
        textwrap.fill(SENTENCES, 70).replace("\n", "\r\n"),
        "\x1b[31m" + SENTENCES.replace("2.00", "\x1b[1;36m2.00\x1b[0m"),
        SENTENCES.encode("utf-16"),
        gzip.compress(b"caf\xe9\n" + SENTENCES.encode()),
        SENTENCES.replace(" ", "\N{NO-BREAK SPACE}"),
        "\0" * 5000 + "step 1\n" + "\0" * 20_000 + SENTENCES,
    ],
    ids=["torchrun", "JSON", "progress", "wrapped", "coloured", "PowerShell", "Latin-1", "web", "rotated"],
)
def test_however_the_log_was_saved(log, saved):
    [oom] = ooms_in(log(saved))
    assert figures(oom) == [2 * GIB, 38 * GIB, 38.5 * GIB, GIB]


@pytest.mark.parametrize("prefix", ["0: ", "2025-01-01T10:00:0{}.123Z ", "(Worker pid=12) ", "[default3]:"])
def test_a_wrapped_message_behind_a_prefix(log, prefix):
    for width in range(50, 150, 9):
        lines = textwrap.wrap(SENTENCES, width)
        [oom] = ooms_in(log("".join(f"{prefix.format(i)}{line}\n" for i, line in enumerate(lines))))
        assert figures(oom) == [2 * GIB, 38 * GIB, 38.5 * GIB, GIB], width


@pytest.mark.parametrize("start", ['[{"name": "a", "ts": 1}]\n', '[{"text": "step 1"},\n{"text": "'])
def test_a_log_that_starts_like_a_trace(log, start):
    assert [oom["cause"] for oom in ooms_in(log(start + SENTENCES))] == ["capacity"]


@pytest.mark.parametrize("prefix", ["[rank{}]: ", "{}: ", "[default{}]:", "(Worker pid=5{}) "])
def test_interleaved_summaries_stay_with_their_processes(log, prefix):
    table = (ROOT / "tests/fuzz/seeds/log/summary.log").read_text()
    pairs = zip(table.splitlines(), table.replace("   900 MiB", "   700 MiB").splitlines(), strict=True)
    text = "".join(f"{prefix.format(rank)}{line}\n" for pair in pairs for rank, line in enumerate(pair))
    peaks = [row["peak_allocated"] for row in summary_of(log(text))["memory"].values()]
    assert peaks == [900 * MIB, 700 * MIB]


def test_an_error_gets_only_its_own_traceback(log):
    def traceback(file, error):
        return ["Traceback (most recent call last):", f'  File "{file}", line 3, in f', "    g()", error]

    def file_of(lines):
        [oom] = ooms_in(log("\n".join(lines)))
        return oom["site"] and oom["site"]["file"]

    own, other = traceback("model.py", SENTENCES), traceback("data.py", "ValueError: x")
    pairs = list(zip(own, other, strict=True))
    assert file_of(f"{task}: {line}" for pair in pairs for task, line in enumerate(pair)) == "model.py"
    assert file_of(json.dumps({"log": line + "\n", "stream": "stderr"}) for line in own) == "model.py"
    assert file_of([*other, *own]) == "model.py"
    assert file_of(line for pair in pairs for line in pair) is None
    assert file_of([*other, "step 2", SENTENCES]) is None


def test_the_same_error_of_many_ranks_is_one_finding(log):
    report = vramscope("diagnose", log("".join(f"[rank{rank}]: {SENTENCES}\n" for rank in range(64)))).stdout
    assert report.count("Out of memory") == 1
    assert "rank 4 cuda:1 and 59 more" in report


def test_on_standard_input():
    report = json.loads(vramscope("diagnose", "-", "--json", input=f"step 1\n{SENTENCES}\n").stdout)
    assert [(oom["cause"], oom["log_line"]) for oom in report["findings"]] == [("capacity", 2)]


def test_each_rank_counts_once_and_the_launchers_repeat_not_at_all(log):
    path = log(f"[rank0]: {SENTENCES}\n[rank1]: {SENTENCES}\n  {SENTENCES}\n")
    assert [oom["log_line"] for oom in ooms_in(path)] == [1, 2]
    assert any("1 error with the very figures" in warning for warning in summary_of(path)["warnings"])


def test_a_message_that_is_cut_off_takes_no_figures_from_the_next(log):
    first, second = ooms_in(log(SENTENCES.replace("2.00", "3.00").partition(" GPU 1")[0] + "\n" + SENTENCES))
    assert (figures(first), second["cause"]) == ([3 * GIB, None, None, None], "capacity")


def test_talk_about_an_error_is_not_one(log):
    source = 'if "CUDA out of memory" in str(error):\n    print("we ran out of memory")\n'
    assert "no out-of-memory message" in vramscope("diagnose", log(source), status=1).stderr
