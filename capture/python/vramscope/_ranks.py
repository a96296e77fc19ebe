"""Which rank this process is, and whether it was chosen. capture/host has the same rules."""

import os
import sys
from collections.abc import Iterable

from ._native import OptionError

_VARIABLES = {
    "RANK": "WORLD_SIZE",
    "OMPI_COMM_WORLD_RANK": "OMPI_COMM_WORLD_SIZE",
    "PMI_RANK": "PMI_SIZE",
    "SLURM_PROCID": "SLURM_NTASKS",
}


def _number_in(text: str) -> int | None:
    return int(text) if text.strip().isdecimal() else None


def rank_and_world_size() -> tuple[int, int | None]:
    """A launcher may give only the rank."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    for rank_name, size_name in _VARIABLES.items():
        if (rank := _number_in(os.environ.get(rank_name, ""))) is not None:
            return rank, _number_in(os.environ.get(size_name, ""))
    return 0, 1


class RankChoice:
    """From 3, [0, 2] or "0,2-3". None chooses all."""

    def __init__(self, ranks: int | str | Iterable[int] | None) -> None:
        self._ranges: list[range] = []
        if ranks is None:
            return
        text = str(ranks) if isinstance(ranks, int | str) else ",".join(map(str, ranks))
        for part in text.split(","):
            ends = part.split("-", 1)
            first, last = _number_in(ends[0]), _number_in(ends[-1])
            if first is None or last is None or last < first:
                raise OptionError(f'ranks="{text}" is not a list of ranks, such as "0,2-3".')
            self._ranges.append(range(first, last + 1))

    def __contains__(self, rank: int) -> bool:
        return not self._ranges or any(rank in ranks for ranks in self._ranges)

    def require_within(self, world_size: int) -> None:
        for ranks in self._ranges:
            if ranks[-1] >= world_size:
                raise OptionError(f"There is no rank {ranks[-1]}: the job has {world_size}, numbered from 0.")
