"""Workloads for the checks of CUDA's calls, NVTX, copies, graphs and NVML. Each answers what it did."""

import time
from collections.abc import Callable
from typing import Any

import torch

PAGEABLE_BYTES, PINNED_BYTES = 40_004, 40_008
BUSY_SECONDS = 0.3  # Longer than NVML's sampling period.


def calls() -> Callable[[], Any]:
    def launch_and_wait() -> None:
        torch.cuda._sleep(3_000_000)  # type: ignore[no-untyped-call]
        torch.cuda.current_stream().synchronize()

    return launch_and_wait


def nvtx() -> Callable[[], Any]:
    def mark() -> dict[str, int]:
        before = time.monotonic_ns()
        with torch.cuda.nvtx.range("selftest outer"), torch.cuda.nvtx.range("selftest inner"):
            time.sleep(0.005)
        return {"least": 5_000_000, "most": time.monotonic_ns() - before}

    return mark


def pageable() -> Callable[[], Any]:
    plain = torch.ones(PAGEABLE_BYTES, dtype=torch.uint8)
    pinned = torch.empty(PINNED_BYTES, dtype=torch.uint8, pin_memory=True)

    def copy() -> dict[str, int]:
        plain.cuda()
        pinned.cuda()
        return {"pageable": PAGEABLE_BYTES, "pinned": PINNED_BYTES}

    return copy


def busy() -> Callable[[], Any]:
    def keep_busy() -> None:
        end = time.monotonic() + BUSY_SECONDS
        while time.monotonic() < end:
            torch.cuda._sleep(15_000_000)  # type: ignore[no-untyped-call]
            time.sleep(0.002)
            torch.cuda.synchronize()

    return keep_busy
