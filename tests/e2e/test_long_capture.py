"""A capture that outgrows its memory."""

import time
from pathlib import Path

from harness import Recorder, summary_of

LITTLE = {"VRAMSCOPE_MEMORY_MIB": "8", "ASAN_OPTIONS": "quarantine_size_mb=1"}


def private_mebibytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) / 1024


def test_neither_the_job_nor_the_recorder_grows(cpu_job, out):
    sizes = []
    with Recorder(cpu_job, out, env=LITTLE) as recorder:
        for _ in range(24):
            cpu_job.call("flood", 40_000)
            time.sleep(0.2)
            sizes.append((private_mebibytes(cpu_job.pid), private_mebibytes(recorder.pid)))
        recorder.stop()
    summary = summary_of(out, env=LITTLE)
    assert summary == summary_of(out)
    # Each comes with two memory events. In memory, half of them would take over 100 MiB.
    assert summary["operator_calls"] == 24 * 40_000
    for history in zip(*sizes, strict=True):
        assert min(history[-4:]) < max(history[6:12]) + 15
