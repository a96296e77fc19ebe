"""Keeps the ranks in step, so that they all run a collective equally often."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence

import torch
from torch import distributed

from .._native import Error


class Ranks:
    def __init__(self, group: "distributed.ProcessGroup | None", is_wanted: bool) -> None:
        self._group = group
        self._all_know_of_failure = False
        self._is_alone = not (is_wanted and distributed.is_available() and distributed.is_initialized())

    def _reduce(self, values: Sequence[float], dtype: torch.dtype, how: str) -> torch.Tensor:
        if self._is_alone:
            return torch.tensor(values, dtype=dtype, device="cpu")
        device = "cuda" if distributed.get_backend(self._group) == "nccl" else "cpu"
        tensor = torch.tensor(values, dtype=dtype, device=device)
        distributed.all_reduce(tensor, getattr(distributed.ReduceOp, how), self._group)
        return tensor

    def maxima(self, values: Sequence[int]) -> list[int]:
        return self._reduce(values, torch.int64, "MAX").tolist()

    def means(self, values: Sequence[float]) -> list[float]:
        size = 1 if self._is_alone else distributed.get_world_size(self._group)
        return [total / size for total in self._reduce(values, torch.float64, "SUM").tolist()]

    def all_say(self, answer: bool = True) -> bool:
        """Also a barrier. Raises if another rank has failed."""
        if self._is_alone:
            return answer
        any_differs, any_failed = self.maxima([not answer, False])
        if any_failed:
            self._all_know_of_failure = True
            raise Error("Profiling the graph failed on another rank.")
        return not any_differs

    def require_same(self, text: str) -> None:
        code = zlib.crc32(text.encode())
        highest, negated_lowest = self.maxima([code, -code])
        if highest != -negated_lowest:
            raise Error("The ranks have different graphs. Give each its own group, or across_ranks=False.")

    @contextlib.contextmanager
    def failing_together(self) -> Iterator[None]:
        """The block must end with all_say()."""
        try:
            yield
        except Exception:
            if not self._all_know_of_failure:
                self._all_know_of_failure = True
                with contextlib.suppress(RuntimeError):
                    self.maxima([False, True])
            raise
