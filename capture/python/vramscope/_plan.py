import html
import json
from collections.abc import Sequence
from typing import Any

from . import _native
from ._native import OptionError, StrPath
from ._table import Table

# The recorded size, or one for each file; and the new one, or "max".
SizeChange = tuple[int | Sequence[int], int | str | None]


class Plan:
    """What `vramscope plan --json` says. The attributes are those of the device with the highest peak."""

    def __init__(self, memory: dict[str, dict[str, Any]]) -> None:
        self.memory = memory
        self.device = max(memory, key=lambda device: memory[device]["peak_allocated"])
        answer = memory[self.device]
        self.change: str = answer["change"]
        self.peak_allocated: int = answer["peak_allocated"]
        self.peak_reserved: int | None = answer["peak_reserved"]
        self.fits: bool | None = answer["fits"]
        self.estimate: bool = answer["estimate"]
        self.notes: list[str] = answer["notes"]
        self.max_batch: int | None = answer.get("max_batch")
        self.max_sequence: int | None = answer.get("max_sequence")
        self.options = Table(answer.get("options", []))
        self.curve: dict[str, list[int] | None] = answer["curve"]

    def __repr__(self) -> str:
        verdict = {True: "fits", False: "does not fit", None: "may or may not fit"}[self.fits]
        manner = "an estimated " if self.estimate else ""
        peak = f"{manner}{self.peak_allocated:,} bytes"
        return f"<Plan: with {self.change}, {self.device} holds {peak}, and {verdict}>"

    def _repr_html_(self) -> str:
        lines = [f"<b>{html.escape(repr(self)[1:-1])}</b>", *map(html.escape, self.notes)]
        return "".join(f"<p>{line}</p>" for line in lines) + (
            self.options._repr_html_() if self.options else ""
        )


def _text_of(name: str, change: SizeChange) -> str:
    if not isinstance(change, tuple | list) or len(change) != 2:
        raise OptionError(f"{name} needs the recorded size and the new one, as in (8, 32), not {change!r}.")
    recorded, wanted = change
    sizes = ",".join(map(str, recorded)) if isinstance(recorded, tuple | list) else str(recorded)
    return sizes if wanted is None else f"{sizes}:{wanted}"


def plan(
    *paths: StrPath,
    batch: SizeChange | None = None,
    sequence: SizeChange | None = None,
    checkpoint: str | Sequence[str] = (),
    optimizer: str | None = None,
    precision: str | None = None,
    shard: int | None = None,
    drop_unread: bool = False,
    capacity: int | str | None = None,
    alloc_conf: str | None = None,
) -> Plan:
    """Predicts the peak after those changes. With none, it ranks the changes that would make the job fit."""
    values = {
        "batch": None if batch is None else _text_of("batch", batch),
        "sequence": None if sequence is None else _text_of("sequence", sequence),
        "optimizer": optimizer,
        "precision": precision,
        "shard": shard,
        "capacity": capacity,
        "alloc-conf": alloc_conf,
    }
    patterns = [checkpoint] if isinstance(checkpoint, str) else checkpoint
    options = [*values.items(), *(("checkpoint", pattern) for pattern in patterns)]
    words = [word for name, value in options if value is not None for word in (f"--{name}", str(value))]
    words += ["--drop-unread"] if drop_unread else []
    return Plan(json.loads(_native.run("plan", *map(_native.location, paths), *words, "--json"))["memory"])
