"""The ways in which a check ends without passing."""

from collections.abc import Iterable, Sequence


class Verdict(Exception):
    def __init__(self, message: str, details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.details = list(details)
        self.workload: str | None = None  # The one that was running, if it may be to blame.


class Skipped(Verdict):
    """This machine cannot run the check, with vramscope or without."""


class Failed(Verdict):
    pass


class Broken(Failed):
    """A process raised an error, hung or died, so its state is unknown."""


def require_none(differences: Sequence[str], notes: Iterable[str] = ()) -> None:
    """`notes` are the recording's warnings, which often give the cause."""
    if differences:
        more = f" (and {len(differences) - 1} more)" if len(differences) > 1 else ""
        raise Failed(differences[0] + more, [*differences[1:], *(f"note: {note}" for note in notes)])
