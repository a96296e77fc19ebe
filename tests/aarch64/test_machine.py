"""The emulated machine has what sets Grace apart, so that the other tests meet it."""

import mmap
from pathlib import Path


def test_it_has_large_pages_scalable_vectors_and_guarded_code():
    assert mmap.PAGESIZE == 64 << 10
    assert {"sve2", "paca", "bti"} <= set(Path("/proc/cpuinfo").read_text().split())
    assert " bt" in Path("/proc/self/smaps").read_text()
