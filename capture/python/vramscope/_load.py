import functools
import html
import json
from typing import Any

from . import _native
from ._native import Error, StrPath
from ._table import Table


class Recording:
    """What `vramscope summary --json` and `diagnose --json` say of a file, with their keys."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self.summary: dict[str, Any] = json.loads(_native.run("summary", *paths, "--json", "--merge"))
        if "runs" in self.summary:
            raise Error(f"{paths[0]} is a folder. Load one of its files.")
        self.operators = Table(self.summary["operators"])
        self.operator_shapes = Table(self.summary["operator_shapes"])
        self.kernels = Table(self.summary["kernels"])
        self.modules = Table(self.summary["modules"])
        self.sites = Table(self.summary["sites"])
        self.steps = Table(self.summary["step_times"])
        self.memory = Table({"device": device, **totals} for device, totals in self.summary["memory"].items())

    @functools.cached_property
    def _diagnosis(self) -> dict[str, Any]:
        return dict(json.loads(_native.run("diagnose", *self.paths, "--json")))

    @functools.cached_property
    def findings(self) -> Table:
        return Table(self._diagnosis["findings"])

    @functools.cached_property
    def owners(self) -> Table:
        """Who held the memory, largest first. Empty if the file has no census."""
        return Table(self._diagnosis.get("owners", []))

    @functools.cached_property
    def accounts(self) -> Table:
        """The parts of each device's used memory, and of the host's, at that census."""
        return Table(
            {"device": account["device"], **part}
            for account in self._diagnosis.get("accounts", [])
            for part in account["parts"]
        )

    def report(self, path: StrPath) -> None:
        """Writes an .html or .png report."""
        _native.run("report", *self.paths, "-o", _native.location(path))

    def show(self) -> None:
        """Opens the window."""
        _native.show(*self.paths)

    def __repr__(self) -> str:
        return f"<Recording of {self.summary['steps']} steps from {' and '.join(self.paths)}>"

    def _repr_html_(self) -> str:
        tables = {
            "Memory": self.memory,
            "Owners": self.owners,
            "Operators": self.operators,
            "Kernels": self.kernels,
        }
        return "".join(
            [
                f"<p><b>{html.escape(repr(self)[1:-1])}</b></p>",
                *(f"<p>{html.escape(warning)}</p>" for warning in self.summary["warnings"]),
                *(f"<h4>{title}</h4>{table._repr_html_()}" for title, table in tables.items() if table),
            ]
        )


def load(path: StrPath, other: StrPath | None = None) -> Recording:
    """Any file that vramscope opens, here or at s3://; or a snapshot and a trace of one run."""
    return Recording([_native.location(each) for each in (path, other) if each is not None])
