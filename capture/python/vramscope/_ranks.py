"""This process's rank, and whether it was chosen.

The rank is needed before the agent is loaded, so this repeats the rule of capture/protocol/rank_variables.h.
tests/e2e/test_rank_rule.py holds both to the same cases.
"""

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
    return _from_environment()


def _from_environment() -> tuple[int, int | None]:
    def number(name: str) -> int | None:
        return _number_in(os.environ.get(name, ""))

    rank_name = next((name for name in _VARIABLES if number(name) is not None), None)
    rank, size = (number(rank_name) or 0, number(_VARIABLES[rank_name])) if rank_name else (0, 1)
    # Lightning starts several ranks inside one task of the scheduler, and gives each only a local rank.
    local_rank, world_size = number("LOCAL_RANK"), number("WORLD_SIZE") or 1
    is_on_first_node = not (rank or number("NODE_RANK") or number("GROUP_RANK"))
    if rank_name != "RANK" and local_rank is not None and world_size not in (1, size) and is_on_first_node:
        return local_rank, world_size
    return rank, size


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
